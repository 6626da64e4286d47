import { describe, expect, it } from "vitest";
import type { Store } from "../../src/ports/store.js";
import { openStore, STORES, sweepLater } from "./stores.js";
import { answerOf, Story } from "./story.js";

const SAVED_BY = ["assistant message 1", "assistant message 2", "assistant message 3", "the turn's end"];

let rehearsal: Promise<string[]> | undefined;

/** The boundaries are those that an undisturbed run comes to, so a new one is covered by itself. */
function boundariesOn(store: Store) {
  rehearsal ??= (async () => {
    const story = new Story(store);
    await story.play(story.first);
    story.first.stop();
    expect(outcomeOf(story)).toEqual(promisedFor(story));
    return story.first.boundaries;
  })();
  return rehearsal;
}

/** Halts a story at each boundary, side by side, and has other workers finish them. */
async function haltAtEach(store: Store, boundaries: string[]) {
  const stories = boundaries.map((boundary) => new Story(store, boundary));
  await Promise.all(stories.map((story) => story.play(story.first)));
  expect(stories.filter(({ first }) => !first.isHalted).map(({ haltAt }) => haltAt)).toEqual([]);

  const due = await sweepLater(store);
  const promised = stories.map(promisedFor);
  const successors = await Promise.all(stories.map((story) => story.takeOver(due)));
  await Promise.all(stories.map((story, index) => story.play(successors[index])));
  for (const worker of [...successors, ...stories.map(({ first }) => first)]) worker.stop();
  return { stories, promised };
}

function outcomeOf({ haltAt, platform, modelCalls, lookup, refund }: Story) {
  return {
    haltAt,
    shown: platform.texts.map((text) => text.replace(/\n.*| Requested by.*/s, "")),
    liveButtons: platform.buttons,
    modelCalls,
    reads: lookup.runs.length,
    writes: refund.runs,
  };
}

/** How a story must end, given how far its first worker got. Only work with no stored result is redone. */
function promisedFor({ haltAt, first: { stored }, modelCalls, lookup, order }: Story) {
  const calls = modelCalls.map((count, step) => (stored.has(SAVED_BY[step]) ? 1 : count + 1));
  const isUnknown = stored.has("refund started") && !stored.has("tool message 3");
  return {
    haltAt,
    shown: [
      "Full or partial?",
      "**Refund an order.**",
      ...(isUnknown ? ["**Did `refund` run?** Refund an order."] : []),
      ...answerOf(calls[3]),
    ],
    liveButtons: [],
    modelCalls: calls,
    reads: stored.has("tool message 1") ? 1 : lookup.runs.length + 1,
    writes: [{ order, amount: 80 }],
  };
}

/** The one freeze that is not covered: the write's deadline has been checked, and the call is next. */
const isPastLastCheck = ({ first: { boundaries } }: Story) =>
  boundaries.includes("before refund") && !boundaries.includes("after refund");

describe.each(STORES)("on %s", { timeout: 120_000 }, (kind) => {
  it("keeps the promises through a crash at every boundary", async () => {
    const store = await openStore(kind);
    const boundaries = await boundariesOn(store);
    const landmarks = ["event 3", "commit of refund started", "lookup", "refund", "model call 4"];
    for (const name of [...landmarks, "preview 3", "edit 4", "post 4", "commit of letter r3 finished"]) {
      expect(boundaries).toEqual(expect.arrayContaining([`before ${name}`, `after ${name}`]));
    }

    const { stories, promised } = await haltAtEach(store, boundaries);
    expect(stories.map(outcomeOf)).toEqual(promised);
  });

  it("lets no frozen worker commit, post or start a write when it wakes, wherever it froze", async () => {
    const store = await openStore(kind);
    const { stories, promised } = await haltAtEach(store, await boundariesOn(store));
    const sleepers = stories.filter((story) => !isPastLastCheck(story));
    expect(sleepers.map(({ haltAt }) => haltAt)).toContain("after commit of refund started");

    const revisions = () => Promise.all(stories.map(async ({ id }) => (await store.load(id)).revision));
    const before = await revisions();
    const begunLate = await Promise.all(
      sleepers.map(async ({ first, haltAt }) => {
        const known = first.boundaries.length;
        await first.thaw();
        const begun = first.boundaries.slice(known);
        return begun
          .filter((name) => /^before (post|preview|refund)/.test(name))
          .map((name) => [haltAt, name]);
      }),
    );
    expect(begunLate.flat()).toEqual([]);
    expect(await revisions()).toEqual(before);

    // A call that was already on its way out still lands. A post or an edit is then undone, and a
    // read or a model call does no harm.
    const lasting = ({ haltAt, shown, liveButtons, writes }) => ({ haltAt, shown, liveButtons, writes });
    expect(stories.map(outcomeOf).map(lasting)).toEqual(promised.map(lasting));
  });
});
