import { LRUCache } from "lru-cache";
import type { Commit } from "../../ports/store.js";

const MAX_REVISIONS = 10_000;

/** Which revision each of this process's latest commits was built on. Revisions have no order of their own. */
export class Lineage {
  /** Reading an entry renews it, so that a long wait does not outlast it. */
  readonly #parents = new LRUCache<string, string>({ max: MAX_REVISIONS });

  add({ revision, expected }: Pick<Commit, "revision" | "expected">): void {
    if (expected !== undefined) this.#parents.set(revision, expected);
  }

  /** Whether `stored` is `revision`, or was built on it here. */
  includes(stored: string | undefined, revision: string): boolean {
    const seen = new Set<string>();
    while (stored !== undefined && stored !== revision && !seen.has(stored)) {
      seen.add(stored);
      stored = this.#parents.get(stored);
    }
    return stored === revision;
  }
}
