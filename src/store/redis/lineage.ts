import type { Commit } from "../../ports/store.js";

const MAX_REVISIONS = 10_000;

/** Which revision each of this process's latest commits was built on. Revisions have no order of their own. */
export class Lineage {
  readonly #parents = new Map<string, string>();

  add({ revision, expected }: Pick<Commit, "revision" | "expected">): void {
    if (expected === undefined) return;
    this.#parents.delete(revision);
    this.#parents.set(revision, expected);
    const [oldest] = this.#parents.keys();
    if (oldest && this.#parents.size > MAX_REVISIONS) this.#parents.delete(oldest);
  }

  /** Whether `stored` is `revision`, or was built on it here. */
  includes(stored: string | undefined, revision: string): boolean {
    const seen = new Set<string>();
    while (stored !== undefined && stored !== revision && !seen.has(stored)) {
      seen.add(stored);
      const expected = this.#parents.get(stored);
      // Renewed, so that a long wait does not outlast it.
      this.add({ revision: stored, expected });
      stored = expected;
    }
    return stored === revision;
  }
}
