import { expect, onTestFinished, test, vi } from "vitest";
import { adapterFor, card, setUp } from "./harness.js";

test("another replica describes a message, with one look-up for each name", async () => {
  const { slack, ana, channel, heard } = await setUp();
  const ben = slack.addPerson("Ben");
  const ops = slack.addChannel("ops", "group");
  const message = await heard(slack.mention(ana, channel, `ask <@${ben}> in <#${ops}>`));
  const { adapter } = adapterFor(slack);
  const [described] = await Promise.all([adapter.describe(message), adapter.describe(message)]);
  expect(described).toMatchObject({
    text: "ask @Ben in #ops",
    person: { id: ana, name: "Ana", timeZone: "Europe/Lisbon", guest: false },
    mentions: [{ id: ben, name: "Ben" }],
    place: { channelName: "support" },
  });
  expect(await adapter.describe(described)).toEqual(described);
  expect([slack.calls("users.info"), slack.calls("conversations.info")]).toEqual([2, 2]);
});

test.each([{ guest: true }, { team: "T0OTHER" }])("a person with %j is a guest", async (options) => {
  const { slack, adapter, channel, heard } = await setUp();
  const message = await heard(slack.mention(slack.addPerson("Gil", options), channel, "hi"));
  expect((await adapter.describe(message)).person).toMatchObject({ name: "Gil", guest: true });
  expect(await adapter.identify?.(message.person)).toMatchObject({ name: "Gil", guest: true });
});

test("a look-up that fails twice leaves ids and a guest, and is not remembered", async () => {
  const { slack, adapter, ana, channel, heard } = await setUp();
  const message = await heard(slack.mention(ana, channel, "hi"));
  slack.api.refusals.set("users.info", "internal_error").set("conversations.info", "internal_error");
  expect(await adapter.describe(message)).toEqual({
    ...message,
    person: { id: ana, name: ana, guest: true },
  });
  expect(slack.calls("users.info")).toBe(2);
  slack.api.refusals.clear();
  expect((await adapter.describe(message)).person.guest).toBe(false);
});

test("a group DM is not confused with a private channel that cannot be looked up", async () => {
  const { slack, adapter, ana, heard } = await setUp();
  const nameOf = async (type: "mpim" | "group") => {
    const message = await heard(slack.mention(ana, slack.addChannel("name", type), "hi"));
    return (await adapter.describe(message)).place.channelName;
  };
  expect(await nameOf("mpim")).toBe("group DM");
  slack.scopes.delete("mpim:read");
  expect(await nameOf("mpim")).toBe("group DM");
  slack.scopes.delete("groups:read");
  expect(await nameOf("group")).toBeUndefined();
});

test("groupsOf knows groups and workspaces, is fresh on demand, and rejects when it cannot tell", async () => {
  const { slack, adapter, ana, oncall } = await setUp();
  const candidates = [oncall, "S0DELETED", slack.workspace, "T0OTHER", "123456789012345678", ana];
  const groups = (fresh: boolean) => adapter.groupsOf({ id: ana, name: "Ana" }, candidates, { fresh });
  expect(await groups(false)).toEqual([oncall, slack.workspace]);
  slack.setGroup("oncall", []);
  expect(await groups(false)).toEqual([oncall, slack.workspace]);
  expect(await groups(true)).toEqual([slack.workspace]);
  slack.api.refusals.set("usergroups.users.list", "internal_error");
  await expect(groups(true)).rejects.toThrow("internal_error");
});

test("Threads: missing context: apps, people and answers are read, but no card or notice", async () => {
  const { slack, adapter, ana, channel, heard, parcel } = await setUp();
  const spot = await slack.startThread(undefined, channel, "disk 95% on db-2");
  const to = { platform: "slack", ...spot };
  const answer = `<@${ana}>, ${"it is the logs. ".repeat(40)}End.`;
  await slack.say(ana, spot, "a < b?");
  await adapter.post(parcel(to, answer));
  await adapter.post(parcel(to, card()));
  await adapter.post(parcel(to, { kind: "notice", markdown: "Stopped." }));
  const message = await heard(slack.say(ana, spot, "why?", { mention: true }));
  await slack.say(ana, spot, "said later");
  expect((await adapter.readThread(message)).map(({ author, text }) => [author.name, text])).toEqual([
    ["Monitor", "disk 95% on db-2"],
    ["Ana", "a < b?"],
    ["Errand", answer.replace(`<@${ana}>`, "@Ana")],
  ]);
});

test("Alert with no text: attachments and blocks are the message", async () => {
  const { slack, adapter, ana, channel, heard } = await setUp();
  const thread = slack.postRaw(undefined, { channel }, "", {
    blocks: [
      { type: "header", text: { type: "plain_text", text: "Disk <full>" } },
      { type: "section", fields: [{ type: "mrkdwn", text: "<https://x.com/r|runbook>" }] },
      { type: "table", rows: [["host", "db-2"].map((text) => ({ type: "raw_text", text }))] },
      { type: "actions", elements: [{ type: "button", text: { type: "plain_text", text: "Mute" } }] },
    ],
    attachments: [{ title: "Firing", fields: [{ title: "Used", value: "95%" }] }, { fallback: "A graph" }],
  });
  const message = await heard(slack.say(ana, { channel, thread }, "why?", { mention: true }));
  expect(await adapter.readThread(message)).toMatchObject([
    { text: "Disk <full>\n[runbook](https://x.com/r)\n| host | db-2 |\nFiring\nUsed: 95%\nA graph" },
  ]);
});

test("a long thread is cut to its parent and its latest replies", async () => {
  const { slack, adapter, ana, channel, heard } = await setUp();
  const spot = await slack.startThread(ana, channel, "x".repeat(5000));
  for (let index = 1; index <= 1100; index++) await slack.say(ana, spot, `reply ${index}`);
  const message = await heard(slack.say(ana, spot, "sum up", { mention: true }));
  expect((await adapter.readThread(message)).map(({ text }) => text)).toEqual([
    `${"x".repeat(3999)}…`,
    ...Array.from({ length: 50 }, (_, index) => `reply ${1051 + index}`),
  ]);
});

function clock() {
  const now = Date.now;
  const ahead = { ms: 0 };
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ahead.ms);
  onTestFinished(() => spy.mockRestore());
  return ahead;
}

test("a crowd past Slack's limits is looked up a few at a time, then listed, and nobody is a guest", async () => {
  const { slack, adapter, ana, channel, heard } = await setUp({ enforceRates: true });
  const message = await heard(slack.mention(ana, channel, "hi"));
  const names = Array.from({ length: 600 }, (_, index) => `n${index}`);
  const crowd = names.map((name) => ({
    ...message,
    person: { id: slack.addPerson(name), name: "" },
    place: { ...message.place, channel: slack.addChannel(name) },
  }));
  const described = await Promise.all(crowd.map((each) => adapter.describe(each)));
  expect(described.map(({ person, place }) => [person.name, person.guest, place.channelName])).toEqual(
    names.map((name) => [name, false, name]),
  );
  // All 1,200 would be sent before the first 429 came back, if they did not queue.
  expect(slack.calls()).toBeLessThan(600);
});

test("a short 429 is waited out for the sender, and a long one is not", async () => {
  const { slack, adapter, ana } = await setUp();
  const ben = slack.addPerson("Ben");
  slack.api.refusals.set("users.list", "internal_error");
  slack.api.limitOnce.set("users.info", 1);
  expect(await adapter.identify?.({ id: ana, name: ana })).toMatchObject({ name: "Ana", guest: false });
  slack.api.limitOnce.set("users.info", 120);
  expect(await adapter.identify?.({ id: ben, name: ben })).toEqual({ id: ben, name: ben, guest: true });
  expect(slack.calls("users.info")).toBe(3);
});

test("an expired answer serves for a day while Slack fails, but decides no membership", async () => {
  const ahead = clock();
  const { slack, adapter, ana } = await setUp();
  const person = { id: ana, name: ana };
  const isGuest = async () => (await adapter.identify?.(person))?.guest;
  expect(await isGuest()).toBe(false);
  ahead.ms = 11 * 60_000;
  slack.api.refusals.set("users.info", "internal_error");
  expect(await isGuest()).toBe(false);
  await expect(adapter.groupsOf(person, [slack.workspace], { fresh: false })).rejects.toThrow(
    "internal_error",
  );
  slack.api.refusals.set("users.info", "user_not_found");
  expect(await isGuest()).toBe(true);
  slack.api.refusals.set("users.info", "internal_error");
  ahead.ms = 25 * 3_600_000;
  expect(await isGuest()).toBe(true);
});

test("people, groups and public channels have names, and nothing else has", async () => {
  const { slack, adapter, ana, channel, oncall, heard } = await setUp();
  const { place } = await heard(slack.dm(ana, "hello"));
  const namesOf = (ids: string[]) => Promise.all(ids.map((id) => adapter.workspace.nameOf?.(id, place)));
  expect(await namesOf([ana, channel, oncall])).toEqual(["@Ana", "#support", "@oncall"]);
  expect(await namesOf([ana, channel])).toEqual(["@Ana", "#support"]);
  expect(slack.calls("users.info", "conversations.info")).toBe(2);
  const others = [
    slack.addChannel("secret", "group"),
    place.channel,
    "SHIPPED",
    "WAREHOUSE1",
    "CANCELLED",
    "4521",
  ];
  expect(await namesOf(others)).toEqual(others.map(() => undefined));
  expect(await adapter.workspace.linkTo?.(place)).toBeUndefined();
});
