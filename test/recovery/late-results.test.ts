import { describe, expect, it } from "vitest";
import { openStore, STORES, sweepLater } from "./stores.js";
import { answerOf, Story } from "./story.js";

describe.each(STORES)("a write whose worker froze, on %s", (kind) => {
  /** Plays on to the card that asks whether the write ran. */
  async function freezeAt(boundary: string) {
    const store = await openStore(kind);
    const story = new Story(store, boundary);
    await story.play(story.first);
    const successor = await story.takeOver(await sweepLater(store));
    expect(story.platform.buttons.map(({ label }) => label)).toEqual(["It ran", "Run again", "Give up"]);
    return { story, successor };
  }

  it.each([
    { boundary: "after refund", writes: 1, verdict: "it ran" },
    { boundary: "before refund", writes: 0, verdict: "it ran" },
    { boundary: "after commit of refund started", writes: 0, verdict: "nothing was done" },
  ])("is settled by its late result, with no click: $boundary", async ({ boundary, writes, verdict }) => {
    const { story, successor } = await freezeAt(boundary);
    expect(story.refund.runs).toHaveLength(writes);

    await story.first.thaw();
    await successor.step(story.id);
    const [, , card, ...answer] = story.platform.texts;
    expect(card).toContain(`Its result came late: ${verdict}.`);
    expect(answer).toEqual(answerOf(1));
    expect(story.platform.buttons).toEqual([]);
    expect(story.refund.runs).toHaveLength(1);
  });
});
