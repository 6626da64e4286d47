import { randomInt, randomUUID } from "node:crypto";
import { digest } from "../../agent/index.js";
import type { Shelf } from "../../ports/store.js";
import { pause } from "../../util/async.js";

/** After this long, a claim is taken to be that of a process that died. */
const CLAIM_MS = 45_000;

export const isLock = (name: string): boolean => /^lock-[\da-f]{12}-\d+-/.test(name);

/**
 * Runs `work` in one process at a time. A shelf has no conditional write, so each contender puts a
 * claim and then looks: of two that overlap, at least one sees the other and steps back.
 */
export async function exclusively<Result>(
  shelf: Shelf,
  name: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const prefix = `lock-${digest([name], 12)}-`;
  for (const giveUpAt = Date.now() + 2 * CLAIM_MS; Date.now() < giveUpAt; await pause(randomInt(20, 200))) {
    const claim = `${prefix}${Date.now() + CLAIM_MS}-${randomUUID()}`;
    try {
      await shelf.put(claim, true);
      const rivals = [...(await shelf.list()).keys()].filter(
        (key) => key.startsWith(prefix) && key !== claim,
      );
      const dead = rivals.filter((key) => Number.parseInt(key.slice(prefix.length), 10) < Date.now());
      await Promise.all(dead.map((key) => shelf.remove(key)));
      if (dead.length === rivals.length) return await work();
    } finally {
      // If this fails, the claim runs out by itself.
      await shelf.remove(claim).catch(() => {});
    }
  }
  throw new Error("Another process keeps the sign-in locked.");
}
