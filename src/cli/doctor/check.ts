import { type Finding, failure } from "../../adapters/findings.js";
import { messageOf, SetupError } from "../../agent/ports/errors.js";
import { blanking } from "../../config/log.js";

export type Check = (signal: AbortSignal) => AsyncIterable<Finding> | Iterable<Finding>;

export const TIME_LIMIT_MS = 20_000;

/** Never rejects. What a check found before it threw or ran out of time is kept. */
export async function runCheck(check: Check, limitMs = TIME_LIMIT_MS): Promise<Finding[]> {
  const findings: Finding[] = [];
  const collect = async (signal: AbortSignal): Promise<void> => {
    for await (const finding of check(signal)) findings.push(finding);
  };
  try {
    await withinLimit(limitMs, collect);
    return findings;
  } catch (error) {
    return [...findings, failureFrom(error)];
  }
}

export class OutOfTime extends SetupError {}

/** Rejects at the limit, also if the work ignores its signal. */
export async function withinLimit<Result>(
  limitMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const limit = new AbortController();
  const fix = "Check that it is running and can be reached, or give errand doctor a longer --timeout.";
  const timer = setTimeout(
    () => limit.abort(new OutOfTime(`No result in ${limitMs / 1000} s. ${fix}`)),
    limitMs,
  );
  const expired = new Promise<never>((_, reject) => {
    limit.signal.addEventListener("abort", () => reject(limit.signal.reason));
  });
  return Promise.race([expired, work(limit.signal)]).finally(() => clearTimeout(timer));
}

export function failureFrom(error: unknown): Finding {
  if (error instanceof SetupError) return failure(error.message);
  return failure(`The check broke off (${messageOf(error)}). Put that right, or try again in a minute.`);
}

/** Servers and users' tools may quote a secret in their errors. */
export function withoutSecrets<Found extends Finding>(finding: Found, secrets: string[]): Found {
  return { ...finding, message: JSON.parse(blanking(secrets)(JSON.stringify(finding.message))) };
}
