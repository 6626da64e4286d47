import type { Store } from "../../ports/store.js";
import { readShards } from "./daily-index.js";
import type { Directory } from "./directory.js";
import { RECENT, type RecentEntry, type TimelineEntry, timelineJournal } from "./indexes.js";
import { iso, showPlace } from "./places.js";

type Journals = Pick<Store, "readJournal">;

export async function recentConversations(store: Journals, limit: number) {
  return (await readShards<RecentEntry>(store, RECENT))
    .sort((a, b) => b.at - a.at)
    .slice(0, limit)
    .map(({ id, place, person, state, code, at }) => ({
      id,
      place: showPlace(place),
      person,
      state,
      code,
      at: iso(at),
    }));
}

export async function timelineOf(store: Journals, directory: Directory, conversationId: string) {
  const entries = (await store.readJournal(timelineJournal(conversationId))) as TimelineEntry[];
  const place = entries.findLast((entry) => entry.place)?.place;
  return {
    events: entries
      .sort((a, b) => a.at - b.at)
      .map(({ expiresAt: _keptUntil, place: _place, at, ...event }) => ({ ...event, at: iso(at) })),
    place: place && showPlace(place, await directory.linkTo(place)),
  };
}
