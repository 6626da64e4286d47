import { DeliveryError, isRateLimit, type Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import { Refusal } from "./client.js";
import type { Destinations } from "./destinations.js";
import type { Downloads } from "./files.js";
import type { History } from "./history.js";

export function workspaceOf(history: History, destinations: Destinations, downloads: Downloads): Workspace {
  return {
    readHistory: ({ channel }, { thread }, range) =>
      history.readLatest({ channel, thread: range.thread ? thread : undefined }, range).catch(explain),
    destination: (requester, from, target) => destinations.resolve(requester, from, target).catch(explain),
    threadUnder: (place, requester, messageId) => destinations.threadUnder(place, requester, messageId),
    download: (attachment, maxBytes, signal) =>
      downloads.download(attachment, maxBytes, signal).catch(explain),
  };
}

/** Puts Slack's own refusals in words for the requester. */
function explain(error: unknown): never {
  if (isRateLimit(error)) {
    throw new RefusedError(`${error.message}. Try again in ${Math.ceil(error.retryAfterMs / 1000)} s.`);
  }
  if (error instanceof Refusal && error.reason === "missing_scope") {
    const scope = error.needed ? `the scope ${error.needed}` : "a scope";
    throw new RefusedError(`The Slack app lacks ${scope}. An admin must add it, and reinstall the app.`);
  }
  throw error instanceof DeliveryError ? new RefusedError(`${error.message}.`) : error;
}
