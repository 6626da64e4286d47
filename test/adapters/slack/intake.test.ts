import { describe, expect, test } from "vitest";
import { card, placeOf, required, setUp } from "./harness.js";

describe.each(["socket", "http"] as const)("over %s", (mode) => {
  test("Duplicate reply: two events: both, and their redeliveries, are the same event", async () => {
    const { slack, intake, ana, channel, settled } = await setUp({ mode });
    const callsAtStart = slack.calls();
    const { thread } = await slack.mention(ana, channel, "stop");
    await slack.repeatLastEvent();
    await settled();
    const expected = {
      type: "message",
      key: `${channel}:${thread}`,
      at: expect.closeTo(Number(thread) * 1000, -1),
      person: { id: ana, name: ana },
      place: { platform: "slack", workspace: slack.workspace, channel, thread, direct: false },
      address: { platform: "slack", channel, thread, hints: expect.any(Object) },
      text: "stop",
      addressed: true,
      mentions: [],
      hasEarlier: false,
    };
    expect(intake.events).toEqual([expected, expected, expected, expected]);
    expect(slack.calls()).toBe(callsAtStart);
  });

  test("an event that could not be stored is not acknowledged, and comes again", async () => {
    const { slack, intake, logs, ana, settled } = await setUp({ mode });
    slack.events.ackTimeoutMs = 100;
    intake.store = () => Promise.reject(new Error("store is down"));
    await slack.dm(ana, "a private matter");
    await expect.poll(() => logs.filter((line) => line.includes("store is down")).length).toBeGreaterThan(1);
    expect(slack.events.unacknowledged).toBe(1);
    slack.events.ackTimeoutMs = 3000;
    intake.store = async () => {};
    await settled();
    expect(intake.messages.map(({ text }) => text)).toEqual(["a private matter"]);
    expect(logs.join()).not.toContain("private matter");
  });

  test("a click keeps its key when repeated, and a second click has another", async () => {
    const { slack, intake, ana, newThread, postAll } = await setUp({ mode });
    const to = await newThread();
    const seen = required((await postAll(to, card()))[0]);
    expect(await slack.click(ana, seen, "Approve")).toBe(true);
    await slack.repeatLastEvent();
    await slack.click(ana, seen, "Approve");
    const [first, repeat, second] = intake.events.filter(({ type }) => type === "click");
    expect(first).toMatchObject({
      controlId: "c.1.approve",
      person: { id: ana },
      address: { channel: to.channel, thread: to.thread },
    });
    expect(repeat).toEqual(first);
    expect(required(second).key).not.toBe(first?.key);
  });

  test("a form opens at once, and only its submission is a click", async () => {
    const { slack, intake, ana, newThread, postAll } = await setUp({ mode });
    const to = await newThread();
    const seen = required((await postAll(to, card()))[0]);
    expect(await slack.click(ana, seen, "Deny with a reason", "a < b & c")).toBe(true);
    await slack.repeatLastEvent();
    const clicks = intake.events.filter(({ type }) => type === "click");
    const expected = { key: clicks[0]?.key, controlId: "c.1.reason", text: "a < b & c" };
    expect(clicks).toMatchObject([{ ...expected, address: { thread: to.thread } }, expected]);
  });

  test.each([
    ["Approve", undefined],
    ["Deny with a reason", "no"],
  ])("%s is not acknowledged while the store is down", async (label, typed) => {
    const { slack, intake, ana, newThread, postAll } = await setUp({ mode });
    const seen = required((await postAll(await newThread(), card()))[0]);
    slack.events.ackTimeoutMs = 300;
    intake.store = () => Promise.reject(new Error("store is down"));
    expect(await slack.click(ana, seen, label, typed)).toBe(false);
  });

  test("stopping acknowledges what is being stored, takes no more, and can still post", async () => {
    const { slack, adapter, intake, ana, newThread, parcel, settled } = await setUp({ mode });
    const to = await newThread();
    const writes: (() => void)[] = [];
    intake.store = () => new Promise((resolve) => writes.push(resolve));
    await slack.dm(ana, "first");
    await expect.poll(() => writes.length).toBe(1);
    const stopping = adapter.stop();
    expect(adapter.isReady()).toBe(false);
    expect(slack.events.unacknowledged).toBe(1);
    for (const finish of writes) finish();
    intake.store = async () => {};
    await stopping;
    await settled();
    await slack.dm(ana, "second");
    await adapter.post(parcel(to, "goodbye"));
    expect(slack.messages(to)).toMatchObject([{ text: "goodbye" }]);
    expect(intake.messages.map(({ text }) => text)).toEqual(["hello", "first"]);
  });
});

test("a DM is one conversation, answered in each message's thread", async () => {
  const { slack, ana, heard } = await setUp();
  const first = await heard(slack.dm(ana, "one"));
  const { channel, thread } = first.address;
  const reply = await heard(slack.say(ana, { channel, thread }, "two"));
  const next = await heard(slack.dm(ana, "three"));
  for (const { place, addressed, hasEarlier } of [first, reply, next]) {
    expect(place).toEqual({ platform: "slack", workspace: slack.workspace, channel, direct: true });
    expect([addressed, hasEarlier]).toEqual([true, false]);
  }
  expect(first.key).toBe(`${channel}:${thread}`);
  expect(reply.address.thread).toBe(thread);
  expect(next.key).toBe(`${channel}:${next.address.thread}`);
});

test("talk in a thread is passed on unaddressed, with whom it mentions", async () => {
  const { slack, ana, oncall, heard, newThread } = await setUp();
  const ben = slack.addPerson("Ben");
  const text = `<@${ben}> <@${ben}> <!subteam^${oncall}|@oncall> look`;
  expect(await heard(slack.postRaw(ana, await newThread(), text))).toMatchObject({
    addressed: false,
    hasEarlier: true,
    mentions: [
      { id: ben, name: ben },
      { id: oncall, name: "oncall" },
    ],
  });
});

test("Threads: subtype dropped: a reply that is also sent to the channel is a thread reply", async () => {
  const { slack, ana, heard, newThread } = await setUp();
  const to = await newThread();
  const message = await heard(slack.postRaw(ana, to, "yes, continue", { subtype: "thread_broadcast" }));
  expect(message).toMatchObject({ text: "yes, continue", place: { thread: to.thread } });
});

test("Duplicate reply: link preview: previews, other edits and channel talk start nothing", async () => {
  const { slack, adapter, intake, ana, channel, heard, parcel, settled } = await setUp();
  const { address: dm } = await heard(slack.dm(ana, "hi"));
  const ts = await adapter.post(parcel(dm, "See https://example.com"));
  const edited = { user: ana, ts, text: `<@${slack.botUser}> hi`, edited: { user: ana, ts } };
  slack.sendEvents(
    {
      type: "message",
      subtype: "message_changed",
      channel: dm.channel,
      ts,
      message: { user: ana, text: "hi" },
    },
    { type: "message", subtype: "message_changed", channel, message: edited, previous_message: edited },
    { type: "message", subtype: "something_new", channel: dm.channel, user: ana, ts, text: "hi" },
    { type: "message", channel: dm.channel, user: "USLACKBOT", ts, text: "Reminder" },
    { type: "app_home_opened", user: ana },
    {},
  );
  await slack.startThread(ana, channel, "lunch?");
  await slack.startThread(ana, slack.addChannel("mpdm-ana", "mpim"), "lunch?");
  await settled();
  expect(intake.events).toHaveLength(1);
});

test.each([
  ["BOT stop", "stop"],
  ["  BOT: stop ", "stop"],
  ["BOT , stop", "stop"],
  ["BOT\u00a0stop", "stop"],
  ["stop BOT", "stop"],
  ["BOT :wave: hi", ":wave: hi"],
  ["BOT run t to=<mailto:a@b.co|a@b.co> at=<http://x.com|x.com>", "run t to=a@b.co at=x.com"],
  ["BOT <https://x.com/?a=1&amp;b=2> <tel:5551234|555-1234>", "https://x.com/?a=1&b=2 555-1234"],
  [
    "BOT <https://x.com/long/path|x.com/long…> <https://x.com|docs>",
    "https://x.com/long/path [docs](https://x.com)",
  ],
  ["BOT a &lt;b&gt; &amp;lt; <!here> &lt;@U1&gt;", "a <b> &lt; @here <@U1>"],
  ["BOT ```\n  a  b\n```", "```\n  a  b\n```"],
])("%j reads as typed, before and after describe", async (wire, typed) => {
  const { slack, adapter, ana, channel, heard } = await setUp();
  const message = await heard(slack.postRaw(ana, { channel }, wire.replace("BOT", `<@${slack.botUser}>`)));
  expect(message).toMatchObject({ text: typed, mentions: [] });
  expect((await adapter.describe(message)).text).toBe(typed);
});

test("forwarded messages and previews are embeds, whose authors an app cannot forge", async () => {
  const { slack, adapter, ana, heard, newThread } = await setUp();
  const [ben, bot] = [slack.addPerson("Ben"), slack.addPerson("Pager")];
  slack.changePerson(bot, { is_bot: true });
  const files = [slack.addFile({ name: "a.png", mimeType: "image/png", bytes: Uint8Array.of(1) })];
  const blocks = [{ type: "section", text: { type: "mrkdwn", text: "disk full" } }];
  const attachments = [
    { is_share: true, author_id: ben, author_name: "b", ts: "17.000000", text: `<@${ana}> it broke`, files },
    { is_msg_unfurl: true, author_id: bot, author_name: "Pager", message_blocks: [{ message: { blocks } }] },
    { from_url: "https://x.com/a", author_id: ben, title: "A page" },
  ];
  const to = await newThread();
  const described = async (extra: object) =>
    adapter.describe(await heard(slack.postRaw(ana, to, "why?", extra)));
  expect(await described({ attachments })).toMatchObject({
    text: "why?",
    embeds: [
      { at: 17_000, author: { name: "Ben" }, text: "@Ana it broke", attachments: [{ name: "a.png" }] },
      { author: { name: "Pager", app: true }, text: "disk full" },
      { author: { name: "x.com", app: true }, text: "A page", link: "https://x.com/a" },
    ],
  });
  const { embeds = [] } = await described({ attachments, bot_id: "B0ZAP" });
  expect(embeds.map(({ author, attachments }) => [author.app, attachments])).toEqual(
    Array(3).fill([true, undefined]),
  );
});

const cell = (text: string) => ({ type: "raw_text", text });
const rows = [
  [cell("Item"), cell("Qty")],
  [null, { type: "raw_number", value: 2, text: "2" }],
];

test.each([
  { attachments: [{ fallback: "[no preview available]", blocks: [{ type: "table", rows }] }] },
  {
    blocks: [
      { type: "rich_text", elements: [{ type: "rich_text_section", elements: [cell("total?")] }] },
      { type: "table", rows },
    ],
  },
])("a pasted table is part of the text (%#)", async (extra) => {
  const { slack, ana, heard, newThread } = await setUp();
  const { text } = await heard(slack.postRaw(ana, await newThread(), "total?", extra));
  expect(text).toBe("total?\n| Item | Qty |\n|  | 2 |");
});

const words = { type: "mrkdwn", text: "disk full" };

test.each([
  [{ type: "card", title: { ...words, text: "db-2" }, body: words }, "db-2\ndisk full"],
  [
    { type: "container", subtitle: words, child_blocks: [{ type: "section", text: words }] },
    "disk full\ndisk full",
  ],
  [{ type: "data_table", caption: "Stock", rows }, "| Item | Qty |\n|  | 2 |"],
])("Alert with no text: a $type block is read", async (block, expected) => {
  const { slack, channel, heard } = await setUp();
  const { text } = await heard(slack.postRaw(undefined, { channel }, "", { blocks: [block] }));
  expect(text).toBe(expected);
});

test("Alert with no text: an app's post is passed on unaddressed, for the thread under it", async () => {
  const { slack, adapter, channel, oncall, heard } = await setUp();
  const spot = await slack.appPost("Grafana", channel, `<@${slack.botUser}> disk > 95%`);
  const message = await heard(spot);
  const person = { id: slack.app("Grafana").app_id, name: "Grafana", app: true };
  expect(message).toMatchObject({ text: "disk > 95%", addressed: false, place: spot, address: spot });
  expect((await adapter.describe(message)).person).toEqual(person);
  expect(await adapter.groupsOf(person, [oncall, slack.workspace], { fresh: true })).toEqual([
    slack.workspace,
  ]);
  await adapter.whisper(message.address, person.id, "Slow down.", "k.0");
  expect(slack.calls("users.info", "bots.info", "chat.postEphemeral")).toBe(0);
});

test("a webhook has its bot's name, not the one that its post chose", async () => {
  const { slack, adapter, channel, heard } = await setUp();
  const { id } = slack.app("incoming-webhook");
  const extra = { subtype: "bot_message", bot_id: id, bot_profile: undefined, username: "Grafana" };
  const message = await heard(slack.postRaw(undefined, { channel }, "fire", extra));
  slack.api.refusals.set("bots.info", "internal_error");
  expect((await adapter.describe(message)).person).toEqual({ id, name: id, app: true });
  slack.api.refusals.clear();
  expect((await adapter.describe(message)).person).toEqual({ id, name: "incoming-webhook", app: true });
});

test("apps in threads and DMs, and Errand's own posts and files, are not heard", async () => {
  const { slack, adapter, intake, ana, channel, parcel, settled } = await setUp();
  const thread = await slack.startThread(ana, channel, "lunch?");
  const dm = await adapter.workspace.destination({ id: ana, name: "Ana" }, placeOf(channel), ana);
  for (const spot of [thread, dm, { channel: slack.addChannel("mpdm-ana", "mpim") }]) {
    slack.postRaw(undefined, spot, `<@${slack.botUser}> hi`);
  }
  slack.postRaw(undefined, thread, "also to the channel", { subtype: "thread_broadcast" });
  for (const to of [{ platform: "slack", channel }, dm]) {
    await adapter.post(parcel(to, "hello"));
    await adapter.post(parcel(to, { kind: "file", name: "a.csv", text: "a", markdown: "" }));
  }
  await settled();
  expect(intake.events).toEqual([]);
});

test("Stop has the place of its messages, in a Connect channel and in a DM", async () => {
  const { slack, intake, ana, channel, heard, settled } = await setUp();
  const outsider = slack.addPerson("Olu", { team: "T0OTHER" });
  for (const act of [() => slack.mention(outsider, channel, "go"), () => slack.dm(ana, "go")]) {
    const { place, address } = await heard(act());
    await slack.pressStop(ana, address);
    await settled();
    expect(place.workspace).toBe(slack.workspace);
    expect(intake.events.at(-1)).toMatchObject({ type: "stop", person: { id: ana } });
    expect(intake.events.at(-1)).toHaveProperty("place", place);
    await expect.poll(() => slack.status(address)).toBe("active");
  }
});

test("a click on a top-level card is addressed to the channel, even once the card has replies", async () => {
  const { slack, intake, ana, channel, postAll, settled } = await setUp();
  const seen = required((await postAll({ platform: "slack", channel }, card()))[0]);
  await slack.say(ana, { channel, thread: seen.id }, "hmm");
  await settled();
  await slack.click(ana, seen, "Approve");
  expect(intake.events.at(-1)?.type).toBe("click");
  expect(intake.events.at(-1)?.address).not.toHaveProperty("thread");
});

test("whoever's form fails to open is told to press again", async () => {
  const { slack, ana, newThread, postAll } = await setUp();
  const seen = required((await postAll(await newThread(), card()))[0]);
  slack.api.refusals.set("views.open", "expired_trigger_id");
  await slack.click(ana, seen, "Deny with a reason");
  await expect.poll(() => slack.whispers(ana)).toEqual([expect.stringContaining("press the button again")]);
});
