import { expect, it, vi } from "vitest";
import { LIMITS } from "../../src/agent/limits.js";
import type { Conversation } from "../../src/agent/runtime/conversation.js";
import type { Store } from "../../src/ports/store.js";
import { openStore } from "./stores.js";
import { Story } from "./story.js";

/** Other conversations run in the gaps between promises, so a freeze can fall into any of them. */
async function freezeAfter(gaps: number) {
  for (let gap = 0; gap < gaps; gap++) await undefined;
  vi.setSystemTime(Date.now() + 2 * LIMITS.attemptWindowMs);
}

it("lets no other work come between a write's deadline check and its start", async () => {
  const store = await openStore("sqlite");
  const lateness: number[] = [];
  for (let gaps = 0; gaps < 60; gaps += 3) {
    const attempts = new Map<string | undefined, number>();
    const commit: Store["commit"] = async (request) => {
      const result = await store.commit(request);
      const [call] = (request.state as Conversation).turns[0]?.calls ?? [];
      if (call?.state !== "started" || attempts.has(call.attemptId)) return result;
      attempts.set(call.attemptId, Date.now());
      if (attempts.size === 1) void freezeAfter(gaps);
      return result;
    };
    const story = new Story({ ...store, commit });
    story.refund.execute = () => lateness.push(Date.now() - Math.max(...attempts.values()));
    await story.play(await story.takeOver([]));
  }
  expect(lateness).toEqual(Array(20).fill(0));
});
