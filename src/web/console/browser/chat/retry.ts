import { personName } from "../format.js";
import type { Entry, EntryOf } from "../wire.js";

export interface Retry {
  type: "retry";
  person: string;
  text: string;
}

/** Works out what Try again would send: a request that failed, with all that its sender went on to say. */
export class Retries {
  private said: EntryOf<"request">[] = [];
  /** The turn of each message that became part of another. */
  private readonly joined = new Map<string, string>();
  private readonly failed = new Set<string>();

  add(entry: Entry): void {
    if (entry.type === "cleared") this.said = [];
    if (entry.type === "joined") this.joined.set(entry.request, entry.turn);
    if (entry.type === "failed" && entry.retryable) this.failed.add(entry.turn);
    if (entry.type !== "request" || entry.private || !wordsOf(entry)) return;
    // Whoever writes again has moved on from what had failed.
    this.said = this.said.filter((each) => each.person.id !== entry.person.id || !this.hasFailed(each));
    this.said.push(entry);
  }

  /** One for each person, and none while a later message of theirs, which may be a correction, has not failed too. */
  offers(): Retry[] {
    const firsts = this.said.filter(({ request, kind }) => kind === "message" && this.failed.has(request));
    return firsts.flatMap((first): Retry | [] => {
      const isTheirs = ({ person }: EntryOf<"request">): boolean => person.id === first.person.id;
      const since = this.said.slice(this.said.indexOf(first)).filter(isTheirs);
      if (firsts.find(isTheirs) !== first || !since.every((each) => this.hasFailed(each))) return [];
      return { type: "retry", person: personName(first.person.id), text: since.map(wordsOf).join("\n") };
    });
  }

  private hasFailed({ request, turn = request }: EntryOf<"request">): boolean {
    return this.failed.has(request) || this.failed.has(this.joined.get(request) ?? turn);
  }
}

/** A message's files are still in the conversation. */
const wordsOf = ({ text, files = [] }: EntryOf<"request">): string =>
  text || files.map(({ name }) => name).join(", ");
