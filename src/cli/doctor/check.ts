import { SetupError } from "../../ports/errors.js";
import { type Finding, failureFrom } from "../../ports/findings.js";
import { blankSecrets } from "../../util/secrets.js";

export type Check = (signal: AbortSignal) => AsyncIterable<Finding> | Iterable<Finding>;

const TIME_LIMIT_MS = 20_000;

/** Never rejects. What a check found before it threw or ran out of time is kept. */
export async function runCheck(check: Check, limitMs?: number, ifLate?: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  const collect = async (signal: AbortSignal): Promise<void> => {
    for await (const finding of check(signal)) findings.push(finding);
  };
  try {
    await withinLimit(collect, limitMs, ifLate);
    return findings;
  } catch (error) {
    return [...findings, failureFrom(error)];
  }
}

/** Rejects at the limit, also if the work ignores its signal. */
export async function withinLimit<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
  limitMs = TIME_LIMIT_MS,
  ifLate = "Check the network and the server's address",
): Promise<Result> {
  const limit = new AbortController();
  const fix = `${ifLate}, or give errand doctor a longer --timeout.`;
  const timer = setTimeout(
    () => limit.abort(new SetupError(`No result in ${limitMs / 1000} s. ${fix}`)),
    limitMs,
  );
  const expired = new Promise<never>((_, reject) => {
    limit.signal.addEventListener("abort", () => reject(limit.signal.reason));
  });
  return Promise.race([expired, work(limit.signal)]).finally(() => clearTimeout(timer));
}

/** Servers and users' tools may quote a secret in their errors. */
export function withoutSecrets<Found extends Finding>(finding: Found, secrets: string[]): Found {
  return { ...finding, message: blankSecrets(finding.message, secrets) };
}
