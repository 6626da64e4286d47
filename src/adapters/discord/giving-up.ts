import { isRateLimit } from "../../ports/adapter.js";
import { StoreFullError } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import { Unavailable } from "./api.js";

export const MOST_TRIES = 5;
const FIRST_RETRY_MS = 100;

/**
 * A store may throw anything, so an error does not tell an outage from a message that can never be
 * stored. `checkStore` does: a job is hopeless if it fails time after time while the store works.
 * Resolves with its last error then, and rejects in an outage, which the caller must wait out.
 */
export async function runOrGiveUp(
  job: () => Promise<void>,
  checkStore: () => Promise<unknown>,
  stopping: AbortSignal,
): Promise<{ error: unknown } | undefined> {
  for (let tries = 1; ; tries += 1) {
    try {
      await job();
      return undefined;
    } catch (error) {
      if (isKnownOutage(error) || stopping.aborted) throw error;
      await checkStore();
      if (tries === MOST_TRIES) return { error };
      await pause(FIRST_RETRY_MS * 2 ** (tries - 1), stopping);
    }
  }
}

/** A full store may still take the check's small write. */
function isKnownOutage(error: unknown): boolean {
  return error instanceof StoreFullError || error instanceof Unavailable || isRateLimit(error);
}
