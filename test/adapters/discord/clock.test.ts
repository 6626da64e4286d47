import { expect } from "vitest";
import { test } from "./harness.js";

test("a post that is held up is timed after what was typed meanwhile", async ({ office }) => {
  const { discord, adapter, ann, heard, parcel } = office;
  const dm = discord.openDm(ann);
  const held = new Promise<() => void>((arrived) => {
    discord.beforePost = () => new Promise<void>((release) => arrived(release));
  });
  const posting = adapter.post(parcel({ platform: "discord", ...dm }, "the card"));
  const release = await held;
  await discord.dm(ann, "early");
  const early = await heard("early");
  expect(discord.messages(dm)).toEqual([]);
  await expect.poll(() => Date.now()).toBeGreaterThan(early.at);
  release();
  const postedAt = adapter.timeOf?.(await posting);
  await discord.dm(ann, "late");
  expect(postedAt).toBeGreaterThan(early.at);
  expect(postedAt).toBeLessThanOrEqual((await heard("late")).at);
  expect(adapter.timeOf?.("no id")).toBeNaN();
});

test("times are Discord's own, to the millisecond, live or caught up", async ({ office }) => {
  const { discord, adapter, ann, heard, connect } = office;
  const dm = discord.openDm(ann);
  const at = Date.now() - 60_000;
  discord.write(ann, dm, "live", { at });
  expect((await heard("live")).at).toBe(at);
  await adapter.stop();
  discord.write(ann, dm, "missed", { at: at + 1 });
  await connect();
  expect((await heard("missed")).at).toBe(at + 1);
});
