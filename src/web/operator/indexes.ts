import { type TurnState, USAGE_DAYS } from "../../agent/index.js";
import type { Person, Place } from "../../ports/events.js";
import type { Activity, Reason } from "../../ports/observer.js";
import type { JournalEntry } from "../../ports/store.js";
import { DailyIndex } from "./daily-index.js";

// What is kept for the console, of every platform. None of it holds what anyone wrote.

export const TIMELINE_DAYS = 7;

export type Named = Pick<Person, "id" | "name">;

/** A message's has its `place`. */
export type TimelineEntry = JournalEntry & Activity & { at: number; place?: Place };

export const timelineJournal = (conversationId: string): string => `${conversationId}-timeline`;

/** How a request stands. `at` is when it was made. */
export interface Standing extends Reason {
  at: number;
  place: Place;
  person: Named;
  state: TurnState | "refused";
  code?: string;
}

/** The latest request of each conversation, in a journal for each shard. Its id is the conversation's. */
export const RECENT = "recent";
export type RecentEntry = JournalEntry & Standing;

/** Its id is its turn's. */
export interface RequestEntry extends JournalEntry, Standing {
  conversation: string;
}

/** Apart from its request, whose turn has often ended by then. Its id begins with the message's key. */
export interface DeliveryEntry extends JournalEntry {
  request: string;
  delivery: "delayed" | "undelivered";
  reason?: string;
}

export const REQUESTS = new DailyIndex<RequestEntry | DeliveryEntry>("requests", TIMELINE_DAYS, 32);

/** Says which counters there are to read. Its id is the spender's. */
export type SpenderEntry = JournalEntry &
  ({ place: Place } | { platform: string; person: Named } | { model: string });

export const SPENDERS = new DailyIndex<SpenderEntry>("spenders", USAGE_DAYS, 24);
