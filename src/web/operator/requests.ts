import type { Store } from "../../ports/store.js";
import { isCalled } from "../../util/names.js";
import { type DeliveryEntry, REQUESTS, type RequestEntry } from "./indexes.js";
import { iso, labelOf, showPlace } from "./places.js";

/** The states in which someone is left without an answer. The filter `unanswered` takes them all. */
const UNANSWERED = ["failed", "refused", "undelivered", "delayed"] as const;

export const STATE_FILTERS = [
  "unanswered",
  ...UNANSWERED,
  "running",
  "waiting_for_input",
  "waiting_for_approval",
  "completed",
  "cancelled",
] as const;

export interface RequestQuery {
  channel?: string;
  user?: string;
  state?: (typeof STATE_FILTERS)[number];
  since?: number;
  until?: number;
  /** The `next` of the page before. */
  after?: string;
  limit: number;
}

/** Sorts as the time does. */
const cursorOf = ({ at, id }: RequestEntry): string => `${String(at).padStart(15, "0")}-${id}`;

/** Newest first. */
export async function findRequests(store: Pick<Store, "readJournal">, query: RequestQuery) {
  const { since, limit } = query;
  /** By request. Each is on its request's day or a later one, so it is read in time. */
  const deliveries = new Map<string, DeliveryEntry>();
  let found: RequestEntry[] = [];
  for await (const { entries } of REQUESTS.byDay(store, since)) {
    for (const entry of entries) {
      if (!("delivery" in entry)) continue;
      const known = deliveries.get(entry.request);
      // Of two failures, the second is of the notice that told of the first.
      const isFirst =
        known?.delivery !== "undelivered" || (entry.delivery === "undelivered" && entry.id < known.id);
      if (isFirst) deliveries.set(entry.request, entry);
    }
    const requests = entries.filter((entry) => "state" in entry);
    found = found.concat(requests.filter((request) => passes(request, deliveries.get(request.id), query)));
    if (found.length > limit) break;
  }
  const page = found.sort((a, b) => b.at - a.at || (a.id < b.id ? 1 : -1)).slice(0, limit);
  const last = page.at(-1);
  return {
    requests: page.map((request) => show(request, deliveries.get(request.id))),
    next: last && found.length > limit ? cursorOf(last) : undefined,
  };
}

/** An answer that never arrived is not one. */
const stateOf = ({ state }: RequestEntry, trouble: DeliveryEntry | undefined) =>
  state === "failed" || state === "refused" ? state : (trouble?.delivery ?? state);

function passes(request: RequestEntry, trouble: DeliveryEntry | undefined, query: RequestQuery): boolean {
  const { channel, user, state, since = 0, until = Number.POSITIVE_INFINITY, after } = query;
  const { at, place, person } = request;
  const own = [stateOf(request, trouble), trouble?.delivery];
  return (
    at >= since &&
    at < until &&
    (!state || (state === "unanswered" ? UNANSWERED : [state]).some((each) => own.includes(each))) &&
    (!user || isCalled(user, person, "part")) &&
    (!channel || isCalled(channel, { id: place.channel, name: labelOf(place) }, "part")) &&
    (after === undefined || cursorOf(request) < after)
  );
}

function show(request: RequestEntry, trouble: DeliveryEntry | undefined) {
  const { id, conversation, at, place, person, code, cause, reason } = request;
  return {
    id,
    conversation,
    at: iso(at),
    place: showPlace(place),
    person,
    state: stateOf(request, trouble),
    code,
    cause,
    reason,
    delivery: trouble && { state: trouble.delivery, reason: trouble.reason },
  };
}
