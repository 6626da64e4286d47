import { expect } from "vitest";
import { MAX_BUFFERED_MESSAGES } from "../../../src/adapters/discord/intake.js";
import { DEDUPLICATION_MS } from "../../../src/ports/store.js";
import { HISTORY, test } from "./harness.js";

const numbers = (length: number) => Array.from({ length }, (_, index) => String(index));

test("while the store is down, messages wait in order", async ({ office: { discord, intake, ann } }) => {
  intake.down = true;
  for (const text of numbers(5)) await discord.dm(ann, text);
  await expect.poll(() => intake.refusals).toBeGreaterThan(1);
  intake.down = false;
  await expect.poll(() => intake.texts).toEqual(numbers(5));
});

test("what overflows the buffer is fetched afterwards, in order", async ({
  office: { discord, intake, logs, ann },
}) => {
  const texts = numbers(MAX_BUFFERED_MESSAGES + 150);
  intake.down = true;
  for (const text of texts) await discord.dm(ann, text);
  await expect.poll(() => logs.some(({ message }) => message.startsWith("Too many"))).toBe(true);
  intake.down = false;
  await expect.poll(() => intake.events.length).toBe(texts.length);
  expect(intake.texts).toEqual(texts);
  expect(discord.calls(HISTORY)).toBeGreaterThan(0);
});

test("after downtime it catches up on its own DMs and threads, archived or not", async ({ office }) => {
  const { discord, intake, adapter, ann, bob, general, connect, heard } = office;
  const ours = await discord.mention(ann, general, "hi");
  const theirs = await discord.startThread(bob, general, "lunch?");
  await discord.say(bob, theirs, "anyone?");
  await discord.dm(ann, "before");
  await expect.poll(() => intake.offered).toHaveLength(3);
  await adapter.stop();
  expect(intake.marks.size).toBe(2);

  for (const text of numbers(120)) await discord.dm(ann, text);
  await discord.say(ann, ours, "in the thread");
  discord.write(undefined, ours, "from an app");
  discord.archive(ours.thread);
  await connect();
  await heard("119");
  expect((await heard("in the thread")).place).toEqual((await heard("hi")).place);
  expect(intake.messages.filter(({ place }) => place.direct).map(({ text }) => text)).toEqual([
    "before",
    ...numbers(120),
  ]);
  expect(intake.events).toHaveLength(123);
});

test("a live message does not move the bookmark past a gap", async ({ office }) => {
  const { discord, intake, adapter, ann, connect, heard } = office;
  await discord.dm(ann, "before");
  await heard("before");
  await adapter.stop();
  const marks = new Map(intake.marks);
  await discord.dm(ann, "missed");

  discord.intercept = (route) => (route === HISTORY ? { type: "server_error" } : undefined);
  const unlucky = await connect();
  await discord.dm(ann, "live");
  const attempts = discord.calls(HISTORY);
  await expect.poll(() => discord.calls(HISTORY)).toBeGreaterThan(attempts + 1);
  await unlucky.stop();
  expect(intake.marks).toEqual(marks);

  discord.intercept = undefined;
  await connect();
  await expect.poll(() => intake.texts).toEqual(["before", "missed", "live"]);
});

test("a live message waits for the catch-up when the store comes back late", async ({ office }) => {
  const { discord, intake, adapter, ann, connect, heard } = office;
  await discord.dm(ann, "before");
  await heard("before");
  await adapter.stop();
  await discord.dm(ann, "missed");
  intake.down = true;
  await connect();
  await discord.dm(ann, "live");
  await expect.poll(() => intake.refusals).toBeGreaterThan(1);
  intake.down = false;
  await expect.poll(() => intake.texts).toEqual(["before", "missed", "live"]);
});

test("it replays nothing that the agent may have forgotten, and skips what is gone", async ({ office }) => {
  const { discord, intake, adapter, ann, general, connect } = office;
  await adapter.stop();
  const dm = discord.openDm(ann);
  const ago = (ms: number) => ({ at: Date.now() - ms });
  intake.marks.set(`discord:${dm.channel}`, discord.write(ann, dm, "read", ago(2 * DEDUPLICATION_MS)));
  intake.marks.set(`discord:${general}`, general);
  intake.marks.set("slack:C1", "1.2");
  discord.deleteChannel(general);
  discord.write(ann, dm, "too old", ago(DEDUPLICATION_MS + 1000));
  discord.write(ann, dm, "recent", ago(DEDUPLICATION_MS - 3_600_000));
  await connect();
  await expect.poll(() => intake.texts).toEqual(["recent"]);
  await expect.poll(() => discord.calls(HISTORY)).toBe(2);
});
