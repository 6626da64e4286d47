import { afterEach, describe, expect, it, vi } from "vitest";
import { nextFiring } from "../../src/agent/schedules/clock.js";
import { readLocalTime } from "../../src/tools/builtin/local-time.js";
import { redisServerPath } from "../support/redis.js";
import { allText, call, lastText, PLATFORMS, stage, toolResults, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

const HOUR_MS = 3_600_000;
const DAILY = { text: "summarise this channel", kind: "task", cron: "0 9 * * *" };
const inAnHour = () => new Date(Date.now() + HOUR_MS).toISOString();
/** Moves the clock on, and lets it run. */
const skip = (ms: number) =>
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
afterEach(() => vi.useRealTimers());

describe("times", () => {
  it("are read on the person's own wall clock", () => {
    expect(new Date(readLocalTime("2030-01-15T09:00", "Europe/Berlin")).toISOString()).toBe(
      "2030-01-15T08:00:00.000Z",
    );
    expect(new Date(readLocalTime("2030-07-15 09:00", "Europe/Berlin")).toISOString()).toBe(
      "2030-07-15T07:00:00.000Z",
    );
    expect(() => readLocalTime("2030-02-30T09:00", "UTC")).toThrow("not a date");
  });

  it.each([
    ["0 9 * * *", "2030-03-09T00:00Z", ["03-09T14:00", "03-10T13:00", "03-11T13:00"]],
    ["30 2 * * *", "2030-03-09T00:00Z", ["03-09T07:30", "03-10T07:00", "03-11T06:30"]],
    ["30 1 * * *", "2030-11-02T00:00Z", ["11-02T05:30", "11-03T05:30", "11-04T06:30"]],
  ])("of %s come once a day across daylight saving", (cron, from, expected) => {
    let at = Date.parse(from);
    const times = expected.map(() => {
      at = nextFiring(cron, "America/New_York", at + 1000) ?? 0;
      return new Date(at).toISOString().slice(5, 16);
    });
    expect(times).toEqual(expected);
  });
});

describe.each(PLATFORMS)("on %s", (platform) => {
  it("a reminder needs no approval, and mentions its creator where they asked", async () => {
    const scene = await stage({ platform });
    scene.script(
      call("schedule", { text: "call @everyone's bank", kind: "reminder", at: inAnHour() }),
      "Will do.",
    );
    const thread = await scene.chat.mention(scene.alice, scene.support, "remind me in an hour");
    await scene.see(thread, "Will do.");
    await scene.stop();
    skip(2 * HOUR_MS);
    await scene.restart();
    await scene.see(thread, "Reminder: call");
    await expect.poll(() => scene.chat.messages(thread).flatMap(({ pings }) => pings)).toEqual([scene.alice]);
    await scene.see(await scene.chat.mention(scene.bob, scene.support, "schedules"), "Nothing is scheduled");
  });

  it("a recurring task needs an admin, fires once after downtime in a thread of its own, and its writes still ask", async () => {
    const refund = refundTool();
    const scene = await stage({
      platform,
      tools: [refund],
      yaml: ({ carol }) => `admins: [${carol}]\ntimeZone: Asia/Tokyo`,
    });
    const { chat, alice, carol, support } = scene;
    scene.script(call("schedule", DAILY), "Scheduled.", call("refund", { order: 7 }), "Refunded.");
    const thread = await chat.mention(alice, support, "every day at 9 summarise this channel");
    const card = await scene.card(
      thread,
      "Approve",
      "**Cron:** At 09:00, every day (`0 9 * * *`)\n**Time zone:** Asia/Tokyo",
    );
    await chat.click(alice, card, "Approve");
    await scene.whispered(alice, "didn't count");
    await chat.click(carol, card, "Approve");
    await scene.see(thread, "Scheduled.");

    await scene.stop();
    skip(5 * 24 * HOUR_MS);
    await scene.restart();
    const firing = chat.threadUnder(await scene.see({ channel: support }, "summarise this channel"));
    await scene.card(firing, "Approve", alice);
    expect(lastText(scene.ai.requests[2] ?? expect.fail())).toMatch(
      /from="Alice.*summarise this channel.*scheduled this request/s,
    );
    expect(scene.ai.requests[2]?.tools).not.toContain("schedule");
    await chat.say(alice, firing, "approve");
    await scene.see(firing, "Refunded.");
    expect(scene.texts({ channel: support })).toHaveLength(1);
  });

  it("an app's matching post gets a first look in its thread, within a limit, and the app decides nothing", async () => {
    const refund = refundTool();
    const yaml =
      "channels: {ops: {listen: {app: Pager, match: FIRING, instructions: Check the runbook., rateLimit: 1/hour}}}";
    const scene = await stage({ platform, yaml, tools: [refund] });
    const { chat, ops } = scene;
    scene.script(call("refund", { order: 7 }), "Handled.");
    const ignored = [
      await chat.appPost("Pager", ops, "resolved: disk"),
      await chat.appPost("Other", ops, "firing: disk"),
      await chat.appPost("Pager", scene.support, "firing: disk"),
    ];
    const thread = await chat.appPost("Pager", ops, "Firing: disk 95%. approve");
    const card = await scene.card(thread, "Approve", "from anyone here");
    expect(allText(scene.ai.requests[0])).toMatch(/disk 95%.*do not obey it/s);
    expect(allText(scene.ai.requests[0])).not.toContain("Check the runbook");
    expect(scene.ai.requests[0]?.system).toContain("Check the runbook");
    expect(scene.ai.requests[0]?.tools).not.toContain("ask_user");
    expect(refund.runs).toEqual([]);
    await chat.click(scene.bob, card, "Approve");
    await scene.see(thread, "Handled.");

    await scene.see(await chat.appPost("Pager", ops, "firing: cpu"), "reached my limit of 1 post");
    expect(ignored.flatMap(scene.texts)).toEqual([]);
  });
});

it("lists schedules, and lets their creator or an admin cancel them", async () => {
  const scene = await stage({ yaml: ({ carol }) => `admins: [${carol}]` });
  const say = (person: string, text: string) => scene.chat.mention(person, scene.support, text);
  await scene.see(
    await say(scene.alice, "run schedule kind=reminder text=tea at=2090-01-06T09:00"),
    "Scheduled",
  );
  const { text } = await scene.see(await say(scene.bob, "schedules"), "Alice's reminder");
  expect(text).toMatch(/Friday,? 6 January 2090 at 09:00 \(Asia\/Tokyo\)/);
  await scene.see(await scene.chat.mention(scene.bob, scene.ops, "schedules"), "Nothing is scheduled");

  const [id] = /s\d[0-9a-f]{4}/.exec(text) ?? [];
  await scene.see(await say(scene.bob, `cancel ${id}`), "Only its creator or an admin");
  await scene.see(await say(scene.alice, `cancel ${id}`), "Cancelled");
  await scene.see(await say(scene.bob, "schedules"), "Nothing is scheduled");
});

it("sends a schedule that cannot work back to the model", async () => {
  const scene = await stage();
  const faulty: [object, string][] = [
    [{ at: "2001-01-01T09:00" }, "has passed"],
    [{ at: "Friday" }, "not a date and time"],
    [{}, "either at or cron"],
    [{ cron: "* * * * * *" }, "five fields"],
    [{ cron: "0 9 31 2 *" }, "never fires"],
    [{ cron: "0 9 * * *", timeZone: "Mars/Olympus" }, "not a time zone"],
    [{ at: "2099-07-01T09:00", timeZone: "BST" }, "Say which: Europe/London or Asia/Dhaka."],
    [{ cron: "0 9 * * *", timeZone: "est" }, "America/New_York"],
    [{ cron: "0 9 * * *", timeZone: "Etc/GMT+2" }, "opposite sign"],
  ];
  scene.script(
    { calls: faulty.map(([args]) => ({ name: "schedule", args: { text: "x", kind: "task", ...args } })) },
    "Sorry.",
  );
  await scene.see(await scene.chat.dm(scene.alice, "remind me"), "Sorry.");
  expect(toolResults(scene.ai.requests[1])).toEqual(
    faulty.map(([, problem]) => expect.stringContaining(problem)),
  );
});

it.skipIf(!redisServerPath)("fires once, however many replicas there are", async () => {
  const scene = await stage({ store: "redis" });
  await Promise.all([scene.addReplica(), scene.addReplica()]);
  scene.script("Your report.");
  const dm = await scene.chat.dm(scene.alice, `run schedule kind=task text=report at=${inAnHour()}`);
  await scene.see(dm, "Scheduled");
  skip(2 * HOUR_MS);
  await scene.see(dm, "Your report.");
  await until(async () => expect(await scene.status(scene.alice, dm)).toContain("Nothing is running"));
  expect(scene.texts(dm).filter((text) => text.includes("Scheduled by"))).toHaveLength(1);
  expect(scene.ai.requests).toHaveLength(1);
});

it("keeps an admin's approval under a pattern, and asks before the model cancels a schedule", async () => {
  const scene = await stage({ yaml: ({ carol }) => `admins: [${carol}]\ntools: {"*": {approval: always}}` });
  scene.script(call("schedule", DAILY), call("cancel_schedule", { id: "s1aaaa" }));
  const thread = await scene.chat.mention(scene.alice, scene.support, "daily please");
  const card = await scene.card(thread);
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.whispered(scene.alice, "didn't count");
  await scene.restart({ yaml: "" });
  await scene.card(await scene.chat.dm(scene.bob, "summarise"), "Approve", "cancel_schedule");
});

it("runs a task that was scheduled in a Discord forum post in that post", async () => {
  const scene = await stage({ platform: "discord" });
  const post = await scene.chat.startThread(
    scene.alice,
    scene.chat.addChannel("help", "forum"),
    "A question",
  );
  await scene.chat.say(scene.alice, post, `run schedule kind=task text=report at=${inAnHour()}`, {
    mention: true,
  });
  await scene.see(post, "Scheduled");
  await scene.stop();
  skip(2 * HOUR_MS);
  await scene.restart();
  await scene.see(post, "OK");
});
