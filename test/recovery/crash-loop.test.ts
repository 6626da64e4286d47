import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { conversationIdOf } from "../../src/agent/ids.js";
import { LIMITS } from "../../src/agent/limits.js";
import type { Model } from "../../src/ports/model.js";
import { gate, lookupTool } from "../support/tools.js";
import { Platform } from "./platform.js";
import { openStore, STORES, sweepLater } from "./stores.js";
import { reply } from "./story.js";
import { Worker } from "./worker.js";

/** Long enough for conversations that resume together to be caught in one crash. */
const MODEL_MS = 50;
const NEIGHBOURS = Array.from({ length: 60 }, (_, index) => `neighbour ${index}`);

describe.each(STORES)(
  "a conversation that keeps crashing its worker, on %s",
  { timeout: 120_000 },
  (kind) => {
    it.each([0, 30])("fails visibly and alone, with %i neighbours ahead of it", async (ahead) => {
      const store = await openStore(kind);
      const texts = NEIGHBOURS.toSpliced(ahead, 0, "poison");
      const platform = new Platform();
      const messages = texts.map((text) => {
        const message = platform.message(text);
        const place = { ...message.place, thread: text };
        return { ...message, place, person: { id: text, name: "Someone" } };
      });
      const ids = messages.map(({ place }) => conversationIdOf(place));
      let soloCalls = 0;

      function hire() {
        const calls = { open: 0, poisoned: false };
        const complete: Model["complete"] = async (request) => {
          const asked = request.messages.at(-1)?.text.split("\n").at(-2);
          calls.poisoned ||= asked === "poison";
          const isFirst = ++calls.open === 1;
          await sleep(MODEL_MS);
          if (--calls.open === 0 && isFirst) soloCalls++;
          if (calls.poisoned) worker.halt();
          return reply(`Answer to ${asked}`);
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
        ...NEIGHBOURS.map((text) => `Answer to ${text}`).toSorted(),
        expect.stringContaining("I had to give up on this"),
      ]);
      // Most of them are cleared side by side, without waiting for each other.
      expect(soloCalls).toBeLessThan(NEIGHBOURS.length / 2);
      expect(await sweepLater(store)).toEqual([]);
    });
  },
);

it("lets the next suspect in as soon as one has made progress, though it is still at work", async () => {
  const store = await openStore("sqlite");
  const platforms = [new Platform(), new Platform()];
  const ids = platforms.map(({ place }) => conversationIdOf(place));
  const answered = gate();
  const lookup = lookupTool({ execute: () => answered.opened });
  const hire = (complete: Model["complete"]) =>
    new Worker({
      store,
      adapter: platforms[0].adapter,
      model: { name: "scripted", complete },
      tools: [lookup],
    });

  for (const [index, platform] of platforms.entries()) {
    for (let crashes = 0; crashes < LIMITS.crashesBeforeQuarantine + 2; crashes++) {
      const worker = hire(async () => {
        worker.halt();
        return reply("Never stored.");
      });
      if (crashes === 0) await worker.intake.accept(platform.message("look it up"));
      await worker.step(ids[index]);
    }
  }
  const worker = hire(async ({ messages }) =>
    messages.length > 1
      ? reply("Found.")
      : reply("", [{ id: "1", name: "lookup", arguments: '{"order":1}' }]),
  );
  const steps = ids.map((id) => worker.step(id));
  // Sooner than a suspect's time in quarantine runs out.
  await expect.poll(() => lookup.runs, { timeout: 9000 }).toHaveLength(2);
  answered.open();
  await Promise.all(steps);
});
