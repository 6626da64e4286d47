import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { FairQueue } from "../../src/util/fair-queue.js";
import { gate } from "../support/tools.js";

function queueOf(slots: number) {
  const queue = new FairQueue(slots);
  const started: string[] = [];
  const running: (() => void)[] = [];
  function add(owner?: string, server?: string, signal = new AbortController().signal) {
    const task = () => {
      const { open, opened } = gate();
      started.push(`${owner ?? "-"}${server ?? ""}`);
      running.push(open);
      return opened;
    };
    return queue.run(task, { owner, server }, signal);
  }
  async function finishOne() {
    running.shift()?.();
    await setImmediate();
  }
  return { add, started, running, finishOne };
}

it("gives owners their turns, and what has no owner the last", async () => {
  const { add, started, finishOne } = queueOf(1);
  for (const owner of ["a", undefined, "a", "a", "a", "b", "b", "c"]) void add(owner);
  for (let done = 0; done < 8; done++) await finishOne();
  expect(started.join("")).toBe("aabcaba-");
});

it("leaves room beside servers that hang, however many ask them", () => {
  const { add, started } = queueOf(32);
  for (const server of ["X", "Y"]) for (let owner = 0; owner < 100; owner++) void add(`${owner}`, server);
  void add("payer", "Z");
  const on = (server: string) => started.filter((name) => name.endsWith(server)).length;
  expect([on("X"), on("Y"), on("Z")]).toEqual([24, 6, 1]);
});

it("lets a signal end a wait, and not a task that has begun", async () => {
  const { add, started, finishOne } = queueOf(1);
  const stop = new AbortController();
  const [begun, waiting] = [add("a", "", stop.signal), add("b", "", stop.signal)];
  void add("c");
  stop.abort(new Error("stopped"));
  await expect(waiting).rejects.toThrow("stopped");
  await finishOne();
  await begun;
  expect(started).toEqual(["a", "c"]);
});

it("never passes its limit, and runs everything in the end", () =>
  fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 6 }),
      fc.array(
        fc.tuple(fc.constantFrom("a", "b", undefined), fc.constantFrom("X", "Y", undefined), fc.boolean()),
      ),
      async (slots, steps) => {
        const { add, started, running, finishOne } = queueOf(slots);
        for (const [owner, server, finishes] of steps) {
          void add(owner, server);
          if (finishes) await finishOne();
          expect(running.length).toBeLessThanOrEqual(slots);
        }
        while (running.length > 0) await finishOne();
        expect(started).toHaveLength(steps.length);
      },
    ),
    { seed: 4521 },
  ));
