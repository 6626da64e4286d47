import {
  activitiesOf,
  type Change,
  channelIdOf,
  type DomainEvent,
  type TurnState,
  USAGE_DAYS,
} from "../agent/index.js";
import type { Person, Place } from "../ports/events.js";
import type { Activity } from "../ports/observer.js";
import { type JournalChange, type JournalEntry, shardOf } from "../ports/store.js";
import { DAY_MS } from "../util/time.js";
import { day } from "../util/wording.js";

// What the console shows of every platform. The two indexes have a journal in each shard, since a
// commit can reach no other.

const TIMELINE_MS = 7 * DAY_MS;
export type TimelineEvent = JournalEntry & Activity & { at: number };

/** Its id is the conversation's. */
export interface RecentConversation extends JournalEntry {
  at: number;
  place: Place;
  person: Pick<Person, "id" | "name">;
  state: TurnState | "refused";
  code?: string;
}

/** Says which of the budgets' counters there are to read. */
export interface ActiveChannel extends JournalEntry {
  day: string;
  place: Place;
}

const inShard = (shard: number, name: string): string => `${shard.toString(16).padStart(2, "0")}-${name}`;

export const timelineJournal = (conversationId: string): string => `${conversationId}-timeline`;
export const recentJournal = (shard: number): string => inShard(shard, "recent");
export const activeChannelJournal = (shard: number): string => inShard(shard, "active");

/** `stamp` is unique to the commit. */
export function timelineChanges(change: Change, stamp: string): JournalChange[] {
  const { conversationId, conversation, events, now, settings } = change;
  const [latest] = events.flatMap(standingAfter).slice(-1);
  // Errand was never addressed here, as under an app's post that no rule wanted.
  if (!conversation.joined && !latest) return [];

  const expiresAt = now + Math.min(TIMELINE_MS, settings.retention.historyMs);
  const entries = activitiesOf(change).map((activity, index): JournalChange => {
    const at = activity.type === "model" ? activity.endedAt : now;
    const entry: TimelineEvent = { id: `${stamp}-${index}`, expiresAt, at, ...activity };
    return { type: "append", journal: timelineJournal(conversationId), entry };
  });
  if (!latest) return entries;

  const shard = shardOf(conversationId);
  const recent: RecentConversation = { id: conversationId, expiresAt, at: now, ...latest };
  const active: ActiveChannel = {
    id: `${day(now)}:${channelIdOf(latest.place)}`,
    expiresAt: now + USAGE_DAYS * DAY_MS,
    day: day(now),
    place: { ...latest.place, thread: undefined },
  };
  return [
    ...entries,
    { type: "remove", journal: recentJournal(shard), ids: [conversationId] },
    { type: "append", journal: recentJournal(shard), entry: recent },
    { type: "append", journal: activeChannelJournal(shard), entry: active },
  ];
}

function standingAfter(event: DomainEvent): Omit<RecentConversation, keyof JournalEntry | "at">[] {
  if (event.type === "turn") {
    const { turn, state, code } = event;
    return [{ place: turn.place, person: { id: turn.requester.id, name: turn.requester.name }, state, code }];
  }
  if (event.type !== "refused" || event.event.type !== "message") return [];
  const { place, person } = event.event;
  return [{ place, person: { id: person.id, name: person.name }, state: "refused", code: event.code }];
}
