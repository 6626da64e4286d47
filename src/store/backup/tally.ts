import { plural } from "../../util/wording.js";
import type { Item } from "./items.js";

const NOUNS = {
  conversation: "conversation",
  card: "waiting card",
  journal: "journal",
  audit: "audit record",
  document: "document",
  signIn: "sign-in record",
  counter: "counter",
  bookmark: "bookmark",
  mark: "deduplication key",
};

/** How many items of each kind went by, in words. */
export class Tally {
  readonly #counts = new Map<string, number>();

  add(item: Item): void {
    const kind = item.kind !== "shelved" ? item.kind : item.shelf === "documents" ? "document" : "signIn";
    this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
  }

  get isEmpty(): boolean {
    return this.#counts.size === 0;
  }

  toString(): string {
    const parts = Object.entries(NOUNS).flatMap(([kind, noun]) => {
      const count = this.#counts.get(kind);
      return count ? [plural(count, noun)] : [];
    });
    return parts.join(", ") || "nothing";
  }
}
