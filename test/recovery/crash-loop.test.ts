import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { conversationIdOf } from "../../src/agent/ids.js";
import { LIMITS } from "../../src/agent/limits.js";
import type { Model } from "../../src/agent/ports/model.js";
import { Platform } from "./platform.js";
import { openStore, STORES, sweepLater } from "./stores.js";
import { reply } from "./story.js";
import { Worker } from "./worker.js";

/** Long enough for conversations that resume together to be caught in one crash. */
const MODEL_MS = 50;

describe.each(STORES)("a conversation that keeps crashing its worker, on %s", (kind) => {
  it.each([
    ["poison", "one", "two"],
    ["one", "two", "poison"],
  ])("fails visibly and alone, when resumed in the order %s, %s, %s", async (...texts) => {
    const store = await openStore(kind);
    const platform = new Platform();
    const messages = texts.map((text) => {
      const message = platform.message(text);
      return { ...message, place: { ...message.place, thread: text } };
    });
    const ids = messages.map(({ place }) => conversationIdOf(place));

    function hire() {
      let isPoisoned = false;
      const complete: Model["complete"] = async (request) => {
        const text = texts.find((each) => request.messages[0].text.includes(`\n${each}\n`));
        isPoisoned ||= text === "poison";
        await sleep(MODEL_MS);
        if (isPoisoned) worker.halt();
        return reply(`Answer ${text}`);
      };
      const model = { name: "scripted", complete };
      const worker = new Worker({ store, adapter: platform.adapter, model, tools: [] });
      return worker;
    }

    const receiver = hire();
    for (const message of messages) await receiver.intake.accept(message);
    let crashes = 0;
    for (; crashes <= LIMITS.crashes; crashes++) {
      const due = await sweepLater(store);
      const worker = hire();
      await Promise.all(ids.filter((id) => due.includes(id)).map((id) => worker.step(id)));
      if (!worker.isHalted) break;
    }

    expect(crashes).toBe(LIMITS.crashes);
    expect(platform.texts.toSorted()).toEqual([
      "Answer one",
      "Answer two",
      expect.stringContaining("I had to give up on this"),
    ]);
    expect(await sweepLater(store)).toEqual([]);
  });
});
