import { messageOf } from "../../ports/errors.js";
import { StoreFullError } from "../../ports/store.js";

export const MAKE_ROOM = "Raise `maxmemory`. To keep less in future, shorten `retention` in errand.yaml.";

/** Never with a `cause`: ioredis attaches the command's arguments, and they hold people's messages. */
export function explainRefusal(error: unknown): Error {
  const message = messageOf(error);
  if (/\bOOM\b/.test(message)) {
    return new StoreFullError(`Redis is full: it has reached \`maxmemory\`. ${MAKE_ROOM}`);
  }
  if (/\bMISCONF\b/.test(message)) {
    return new StoreFullError(
      "Redis cannot write to its disk (MISCONF), which is most likely full. Free space there, or see Redis's log.",
    );
  }
  if (/\bREADONLY\b/.test(message)) {
    return new Error("This Redis is a replica, which takes no writes. Point REDIS_URL at the primary.");
  }
  return new Error(`A request to Redis failed: ${message}`);
}

/** Whether an ACL or the host rules the command out, as opposed to its failing just now. */
export function isForbidden(error: unknown): boolean {
  return /NOPERM|unknown command|unsupported|not (allowed|supported)|disabled/i.test(messageOf(error));
}
