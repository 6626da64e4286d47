import { expect, test } from "vitest";
import { setUp } from "./harness.js";

test("a post that is held up is timed after what was typed meanwhile", async () => {
  const { slack, adapter, ana, heard, newThread, parcel } = await setUp();
  const to = await newThread();
  const held = new Promise<() => void>((arrived) => {
    slack.beforePost = () => new Promise<void>((release) => arrived(release));
  });
  const posting = adapter.post(parcel(to, "the card"));
  const release = await held;
  const early = await heard(slack.say(ana, to, "early"));
  expect(slack.messages(to)).toEqual([]);
  await expect.poll(() => Date.now()).toBeGreaterThan(early.at);
  release();
  const postedAt = adapter.timeOf?.(await posting);
  expect(postedAt).toBeGreaterThan(early.at);
  expect(postedAt).toBeLessThanOrEqual((await heard(slack.say(ana, to, "late"))).at);
});

test("times are Slack's own, to the millisecond, and a file's id has none", async () => {
  const { slack, adapter, ana, channel, heard } = await setUp();
  const ts = "1700000000.123999";
  const event = await heard(slack.sendEvents({ type: "app_mention", channel, user: ana, text: "hi", ts }));
  expect([event.at, adapter.timeOf?.(ts)]).toEqual([1_700_000_000_123, 1_700_000_000_123]);
  expect(adapter.timeOf?.("F00000001")).toBeNaN();
});
