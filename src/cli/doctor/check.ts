import { type Finding, failure, failureFrom, info } from "../../ports/findings.js";
import { within } from "../../util/async.js";
import { blankSecrets } from "../../util/secrets.js";

export type Check = (signal: AbortSignal) => AsyncIterable<Finding> | Iterable<Finding> | Promise<Finding[]>;

const TIME_LIMIT_MS = 20_000;

/** Never rejects, and ends at the limit even if the check ignores its signal. What it had found is kept. */
export async function runCheck(
  check: Check,
  limitMs = TIME_LIMIT_MS,
  ifLate = "Check the network and the server's address",
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const late = new AbortController();
  const collect = async (): Promise<Finding[]> => {
    for await (const finding of await check(late.signal)) findings.push(finding);
    return findings;
  };
  const collected = collect().catch((error: unknown) => [...findings, failureFrom(error)]);
  const inTime = await within(limitMs, collected);
  if (inTime) return inTime;
  late.abort();
  const fix = `${ifLate}, or give errand doctor a longer --timeout.`;
  return [...findings, failure(`No result in ${limitMs / 1000} s. ${fix}`)];
}

export const unchecked = (cause: string): Finding[] => [info(`Not checked until ${cause} is put right.`)];

/** Servers and users' tools may quote a secret in their errors. */
export function withoutSecrets<Found extends Finding>(finding: Found, secrets: string[]): Found {
  return { ...finding, message: blankSecrets(finding.message, secrets) };
}
