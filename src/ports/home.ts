import type { Card } from "./content.js";
import type { Address, Person, Place } from "./events.js";

/** Someone who looks in without writing a message: by a slash command, or on a Home tab. */
export interface Visitor {
  /** With their guest status and time zone, where the platform has those. */
  person: Person;
  place: Place;
  address: Address;
}

/** For someone without access, it has only a section that says so. */
export interface Home {
  /** Those that wait for this person, oldest first and at most 10. Their controls work from anywhere. */
  cards: { card: Card; address: Address }[];
  /** How many more wait. */
  moreCards: number;
  /** Their requests, schedules, accounts and usage. A title is plain text. */
  sections: { title: string; markdown: string }[];
}

export interface Greeting {
  /** Markdown. Empty for none. */
  text: string;
  /** At most 4 requests that a newcomer can send with a click. */
  prompts: string[];
}
