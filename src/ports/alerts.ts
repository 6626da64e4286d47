import type { Address, Person } from "./events.js";

/** What a webhook or another app has reported. */
export interface Alert {
  /** The same for every delivery of it. */
  key: string;
  at: number;
  /** An `app`. */
  source: Person;
  /** The channel. */
  to: Address;
  /** A source's alerts with the same one share a thread. */
  groupKey?: string;
  /** It says that the trouble is over. It starts no request, and withdraws its group's cards. */
  isResolved: boolean;
  /** Plain text on one line, for people. */
  title: string;
  /** For the model, which gets its start if it is long. */
  text: string;
  /** The operator's. */
  instructions?: string;
}
