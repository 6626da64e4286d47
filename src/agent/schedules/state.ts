import type { Address, Person, Place } from "../../ports/events.js";

export interface Schedule {
  id: string;
  /** A reminder is posted as it is. A task is a request to the model. */
  kind: "reminder" | "task";
  text: string;
  /** Absent if it fires once. */
  cron?: string;
  timeZone: string;
  nextAt: number;
  /** The keys of its latest firing's messages begin with this. */
  lastKey?: string;
  /** When it first fired since its last message that arrived. */
  unheardSince?: number;
  /** The call that made it. */
  callId: string;
  /** The outside text that its own may have come from. */
  exposure?: string[];
  creator: Person;
  place: Place;
  address: Address;
}

/** A task that is due. It starts once its announcement, the message with this key, has been posted. */
export interface Firing {
  key: string;
  schedule: Schedule;
  /** It runs in the thread where it was made, and not in a new one. */
  inPlace: boolean;
}

export type ScheduleChange =
  { type: "schedule_added"; schedule: Schedule } | { type: "schedule_cancelled"; id: string };
