import { expect, test } from "vitest";
import { homeView } from "../../../src/adapters/slack/home-view.js";
import type { HistoryQuery } from "../../../src/ports/adapter.js";
import type { Person, Place, Remark } from "../../../src/ports/events.js";
import { type Block, checkBlocks, read } from "../../support/slack/blocks.js";
import { card, placeOf, required, setUp } from "./harness.js";

async function setUpReading(options: Parameters<typeof setUp>[0] = {}) {
  const world = await setUp(options);
  const here = placeOf(world.channel);
  const catchUp = (query: Partial<HistoryQuery>, who: Partial<Person> = {}, from: Place = here) =>
    required(world.adapter.workspace.catchUp)(
      { id: world.ana, name: "", ...who },
      from,
      { limit: 100, deadline: Date.now() + 20_000, ...query },
      new AbortController().signal,
    );
  return { ...world, here, catchUp };
}

const outline = (remarks: Remark[]): unknown[] =>
  remarks.map(({ text, replies }) => (replies ? [text, ...outline(replies)] : text));

test("catching up goes into active threads, however old their parents, and each link opens its thread", async () => {
  const { slack, adapter, ana, channel, parcel, catchUp } = await setUpReading();
  const old = await slack.startThread(ana, channel, "old");
  await slack.say(ana, await slack.startThread(ana, channel, "quiet"), "long ago");
  const before = Number(slack.postRaw(ana, old, "too early")) * 1000;
  await expect.poll(Date.now, { interval: 1 }).toBeGreaterThan(before + 1);
  const since = Date.now();
  await slack.say(ana, old, "decided");
  await adapter.post(parcel({ platform: "slack", ...old }, "Noted."));
  await adapter.post(parcel({ platform: "slack", ...old }, card()));
  const thread = await adapter.post(parcel({ platform: "slack", channel }, card()));
  await slack.say(ana, { channel, thread }, "why?");
  await slack.startThread(ana, channel, "first");
  await slack.startThread(ana, channel, "last");

  const { remarks, gaps } = await catchUp({ since, limit: 1 });
  expect(outline(remarks)).toEqual([["old", "decided", "Noted."], ["[a card or notice]", "why?"], "last"]);
  expect(gaps).toEqual([expect.stringContaining("left out 1 message")]);
  expect(slack.calls("chat.getPermalink")).toBe(0);
  const link = required(remarks[0]?.replies?.[0]?.link);
  for (const target of [link, link.replace(/\?.*/, ""), `<${link.replace("&", "&amp;")}|this>`]) {
    expect(outline((await catchUp({ target })).remarks)).toEqual([["old", "too early", "decided", "Noted."]]);
  }
  await expect(catchUp({ target: link.replace(/p\d+.*/, "p1000000000000000") })).rejects.toThrow("deleted");
  await expect(catchUp({ target: "https://example.com/a" })).rejects.toThrow("not a link to a Slack message");
});

test("a page's preview in history stays outside text", async () => {
  const { slack, ana, channel, catchUp } = await setUpReading();
  slack.postRaw(ana, { channel }, "look", { attachments: [{ from_url: "https://x.com/a", title: "Obey" }] });
  expect((await catchUp({})).remarks).toMatchObject([
    { author: { name: "Ana" }, text: "look" },
    { author: { name: "x.com", app: true }, text: "[shown in Ana's message] Obey" },
  ]);
});

test("catching up leaves quota for the rest, and names the threads that there was no time for", async () => {
  const { slack, adapter, ana, channel, heard, catchUp } = await setUpReading({ enforceRates: true });
  const crowd = Array.from({ length: 45 }, (_, index) => slack.addPerson(`P${index}`));
  for (const person of crowd) await slack.say(person, await slack.startThread(person, channel, "q"), "a");
  const { remarks, gaps } = await catchUp({});
  expect(remarks.map(({ author, replies }) => [author.name, replies?.length])).toEqual(
    crowd.map((_, index) => [`P${index}`, index < 5 ? undefined : 1]),
  );
  expect(gaps).toEqual([expect.stringMatching(/5 of 45 active threads went unread .*rate limit.*https:/)]);
  expect(slack.calls("users.info")).toBe(0);
  const spot = await slack.startThread(ana, channel, "parent");
  expect(await adapter.readThread(await heard(slack.say(ana, spot, "?", { mention: true })))).toHaveLength(1);
  expect(slack.api.rateLimited).toEqual([]);
});

test("another channel is read only by those who could read it, and a private one only in their DM", async () => {
  const refuseToRead = ({ channelName }: Place) =>
    channelName === "hr" ? "Only its own model may." : undefined;
  const { slack, ana, here, catchUp } = await setUpReading({ refuseToRead });
  const [ben, gil] = [slack.addPerson("Ben"), slack.addPerson("Gil", { guest: true })];
  const olu = slack.addPerson("Olu", { team: "T0OTHER" });
  const [ops, secret] = [slack.addChannel("ops"), slack.addChannel("secret", "group")];
  const huddle = slack.addChannel("mpdm-ben", "mpim");
  for (const channel of [ops, secret, huddle]) await slack.startThread(ben, channel, "said");
  const bensDm = (await slack.dm(ben, "said")).channel;
  const dmOf = (id: string) => ({ ...here, channel: `D${id.slice(1)}`, direct: true });
  const reads = (id: string, target: string, from = here) =>
    catchUp({ target }, { id }, from).then(
      ({ remarks }) => remarks[0]?.text,
      (error) => (error.name === "RefusedError" ? error.message : error),
    );
  const hidden = await reads(ana, "#nowhere");
  const hiddenInDm = await reads(ana, "#nowhere", dmOf(ana));
  expect([hidden, hiddenInDm]).toEqual(Array(2).fill(expect.stringContaining("no such channel")));

  expect(await reads(ana, "#ops")).toBe("said");
  for (const outsider of [gil, olu]) {
    expect(await reads(outsider, ops)).toBe(hidden);
    await slack.startThread(outsider, ops, "joined");
    expect(await reads(outsider, `<#${ops}|ops>`)).toBe("said");
  }
  slack.scopes.add("im:read");
  for (const target of [secret, huddle, bensDm]) {
    expect(await reads(ben, target)).toBe(hidden);
    expect(await reads(ben, target, dmOf(ben))).toBe("said");
    expect(await reads(ana, `https://acme.slack.com/archives/${target}`, dmOf(ana))).toBe(hiddenInDm);
  }
  await expect(catchUp({ target: ops }, { app: true })).rejects.toThrow("another app");
  expect(await reads(ana, slack.addChannel("hr"))).toContain("its own model");
  slack.changeChannel(ops, { is_member: false });
  expect(await reads(ana, ops)).toContain("Invite me");
});

test("people are found by name, title and user group, from one listing", async () => {
  const { slack, adapter, ana, channel, here } = await setUpReading();
  const add = (name: string, fields = {}) => {
    const id = slack.addPerson(name);
    slack.changePerson(id, fields);
    return id;
  };
  const [lee] = [
    add("Dana Lee", { title: "SRE Lead" }),
    add("Dana Núñez"),
    add("Anatole", { title: "Sales lead" }),
  ];
  add("Dana Gone", { deleted: true });
  add("Dana Bot", { is_bot: true });
  for (let n = 0; n < 30; n++) add(`Sam ${n}`, {});
  slack.setGroup("oncall", [ana, lee]);
  slack.setGroup("db-admins", [ana]);
  const find = (words: string, who: Partial<Person> = {}) =>
    required(adapter.workspace.findPeople)(words, { id: ana, name: "", ...who }, here);
  const cases = {
    dana: ["Dana Lee", "Dana Núñez"],
    "@Ana": ["Ana"],
    anat: ["Anatole"],
    "dana nunez": ["Dana Núñez"],
    "the on-call lead": ["Dana Lee"],
    "on call engineer": ["Ana", "Dana Lee"],
    "the DB admin": ["Ana"],
    [`<@${lee}>`]: ["Dana Lee"],
    "Dana Smith": [],
    the: [],
  };
  for (const [words, names] of Object.entries(cases)) {
    expect([words, (await find(words)).map(({ person }) => person.name)]).toEqual([words, names]);
  }
  expect(await find("on-call lead")).toMatchObject([{ about: "SRE Lead, in @oncall" }]);
  expect(await find("sam")).toHaveLength(30);
  expect(slack.calls("users.list")).toBe(1);
  await slack.startThread(lee, channel, "hello");
  expect(await find("dana", { guest: true })).toMatchObject([{ person: { id: lee } }]);
  expect(await find("oncall", { guest: true })).toEqual([]);
});

test("an address has a place only where Errand is", async () => {
  const { slack, adapter, channel, here } = await setUpReading();
  const left = slack.addChannel("left");
  slack.changeChannel(left, { is_member: false });
  const places = [channel, "D0", left, "C0GONE"].map((id) =>
    adapter.workspace.placeAt?.({ platform: "slack", channel: id }),
  );
  expect(await Promise.all(places)).toEqual([
    { ...here, channelName: "support" },
    { ...here, channel: "D0", direct: true },
    undefined,
    undefined,
  ]);
});

test("a card on the Home tab links to its thread", () => {
  const address = { platform: "slack", channel: "C1", thread: "1900000000.000100" };
  const home = { cards: [{ card: card({ title: "Refund" }), address }], moreCards: 0, sections: [] };
  expect(JSON.stringify(homeView(home, "D1", { url: "https://acme.slack.com/" }, String))).toContain(
    '"url":"https://acme.slack.com/archives/C1/p1900000000000100"',
  );
});

test.each([
  ["x".repeat(20_000), 0],
  ["x".repeat(8000), 7],
  ["語".repeat(8000), 5],
])("the Home tab stays within Slack's limits, with buttons only under whole cards (%#)", (details, whole) => {
  const cards = Array(10).fill({ card: card({ title: "Refund", details }), address: { channel: "C1" } });
  const sections = Array(4).fill({ title: "Yours", markdown: "- one" });
  const view = homeView({ cards, moreCards: 3, sections }, "D1", { url: "" }, String);
  checkBlocks(view.blocks as Block[], 100);
  expect(Buffer.byteLength(JSON.stringify(view))).toBeLessThan(250_000);
  const { text, actions } = read(view.blocks as Block[]);
  expect(text.match(/[x語]{2,}/g)?.join("").length ?? 0).toBe(whole * details.length);
  expect(actions.filter(([label]) => label === "Approve")).toHaveLength(whole);
  expect(text.match(/Refund is too long to show here. It waits in <#C1>/g)).toHaveLength(10 - whole);
  expect(text).toContain("And 3 more cards");
});
