import { describe, expect } from "vitest";
import { card, type Office, test } from "./harness.js";

async function earlier({ adapter, heard }: Office, text: string) {
  const remarks = await adapter.readThread(await heard(text));
  return remarks.map((remark) => `${remark.author.name}: ${remark.text}`);
}

describe("readThread", () => {
  test("Threads: missing context: it reads an app's first post and the replies, but no cards", async ({
    office,
  }) => {
    const { discord, ann, bob, general, send } = office;
    const spot = await discord.startThread(undefined, general, "disk 95% on db-2");
    const to = { platform: "discord", ...spot };
    await discord.say(bob, spot, `again, <@${ann}>?`);
    await send(to, { kind: "text", markdown: "Looking." });
    await send(to, { kind: "notice", markdown: "Stopped." });
    await send(to, card({ details: "x".repeat(3000), controls: [] }));
    await send(to, {
      kind: "plan",
      title: "Fix",
      steps: [{ id: "a", title: "Look", status: "done" }],
      markdown: "",
    });
    await discord.say(ann, spot, "why?", { mention: true });
    await discord.say(bob, spot, "later");
    expect(await earlier(office, "why?")).toEqual([
      "Monitor: disk 95% on db-2",
      "Bob: again, @Ann?",
      "Errand: Looking.",
    ]);
  });

  test("Alert with no text: a reply outside a thread brings its embeds and components", async ({
    office,
  }) => {
    const { discord, ann, lobby } = office;
    const embeds = [{ title: "Disk full", fields: [{ name: "Host", value: "db-2" }] }];
    const components = [{ type: 17, components: [{ type: 10, content: "Since 09:00" }] }];
    const replyTo = discord.write(undefined, lobby, "", { extra: { embeds, components } });
    discord.write(ann, lobby, `<@${discord.botId}> why?`, { replyTo });
    expect((await office.heard("why?")).repliedTo).toMatchObject({
      author: { name: "Monitor", app: true },
      text: "Disk full\nHost: db-2\nSince 09:00",
    });
    expect(await earlier(office, "why?")).toEqual([]);
  });

  test.for(["text", "forum"] as const)(
    "a long thread of a %s channel gives its start and its end",
    async (kind, { office }) => {
      const { discord, ann, bob } = office;
      const spot = await discord.startThread(bob, discord.addChannel("long", kind), "start");
      for (let count = 1; count <= 120; count += 1) discord.write(undefined, spot, `post ${count}`);
      await discord.say(ann, spot, "sum up", { mention: true });
      const lines = await earlier(office, "sum up");
      expect([lines.length, lines[0], lines[1], lines.at(-1)]).toEqual([
        101,
        kind === "forum" ? "Bob: Post\nstart" : "Bob: start",
        "Monitor: post 21",
        "Monitor: post 120",
      ]);
    },
  );

  test("a mention at the top of a channel reads nothing", async ({ office }) => {
    office.discord.write(office.bob, office.lobby, "private talk");
    await office.discord.mention(office.ann, office.general, "hi");
    expect(await earlier(office, "hi")).toEqual([]);
  });
});

describe("groupsOf", () => {
  const person = (id: string) => ({ id, name: "Someone" });

  test("it finds roles and the server among the candidates", async ({
    office: { discord, ann, bob, connect },
  }) => {
    const [ops, finance] = [discord.setGroup("ops", [ann, bob]), discord.setGroup("finance", [bob])];
    const adapter = await connect();
    const candidates = [ops, finance, discord.workspace, ann, "S012AB3CD", "123456789012345678"];
    discord.leaveServer(bob);
    expect(await adapter.groupsOf(person(ann), candidates, { fresh: false })).toEqual([
      ops,
      discord.workspace,
    ]);
    expect(await adapter.groupsOf(person(bob), candidates, { fresh: false })).toEqual([]);
  });

  test("a fresh answer sees that a role was taken away", async ({ office: { discord, ann, connect } }) => {
    const ops = discord.setGroup("ops", [ann]);
    const adapter = await connect();
    await adapter.groupsOf(person(ann), [ops], { fresh: false });
    discord.setGroup("ops", []);
    expect(await adapter.groupsOf(person(ann), [ops], { fresh: false })).toEqual([ops]);
    expect(await adapter.groupsOf(person(ann), [ops], { fresh: true })).toEqual([]);
  });

  test("it rejects when it cannot tell", async ({ office: { discord, adapter, ann, create } }) => {
    const question = [person(ann), [discord.workspace], { fresh: true }] satisfies Parameters<
      typeof adapter.groupsOf
    >;
    await expect(create().groupsOf(...question)).rejects.toThrow("before Discord is connected");
    discord.intercept = () => ({ type: "server_error" });
    await expect(adapter.groupsOf(...question)).rejects.toThrow("status 500");
  });
});

test("people, and this server's roles and public channels, have names, and nothing else has", async ({
  office,
}) => {
  const { discord, adapter, ann, bob, general, heard } = office;
  const [secret, role] = [discord.addChannel("secret"), discord.setGroup("ops", [])];
  discord.restrictChannel(secret, [ann]);
  const hidden = discord.startPrivateThread(ann, general).thread;
  await discord.mention(ann, general, "here");
  await discord.dm(ann, "there");
  const [{ place }, { place: dm }] = [await heard("here"), await heard("there")];
  const namesOf = (ids: string[], from = place) =>
    Promise.all(ids.map((id) => adapter.workspace?.nameOf?.(id, from)));

  expect(await namesOf([bob, general, role])).toEqual(["@Bob", "#general", "@ops"]);
  expect(await namesOf([role], { ...place, workspace: "123456789012345678" })).toEqual([undefined]);
  expect(await namesOf([bob])).toEqual(["@Bob"]);
  expect(discord.calls("GET /guilds/:id/members/:id")).toBe(1);
  const others = [secret, hidden, dm.channel, "123456789012345678", "4521", "../@me"];
  expect(await namesOf(others)).toEqual(others.map(() => undefined));
  expect(await namesOf([bob, general, "123456789012345678"], dm)).toEqual(["@Bob", undefined, undefined]);
  expect(await adapter.workspace?.linkTo?.(dm)).toBeUndefined();
});

test("a reply to a long card reads all of it, unless another was posted into it", async ({ office }) => {
  const { discord, adapter, ann, lobby, heard, send } = office;
  const long = (word: string) => card({ markdown: word, details: `${word}\n`.repeat(900), footer: word });
  const wordsAbove = async (handle = "") => {
    discord.write(ann, lobby, handle, { replyTo: handle.split("/")[1] });
    const remarks = await adapter.readThread(await heard(handle));
    return remarks.map(({ text }) => text.match(/\w+/)?.[0]);
  };
  await send(lobby, long("one"));
  const parts = await send(lobby, long("two"));
  const [notice] = await send(lobby, { kind: "notice", markdown: "Stopped." });
  for (const part of parts) expect(await wordsAbove(part)).toEqual(parts.map(() => "two"));
  expect(await wordsAbove(notice)).toEqual([]);

  const [red, tan] = [adapter.render(long("red")), adapter.render(long("tan"))];
  const mixed: string[] = [];
  for (const part of red.flatMap((each, index) => [each, tan[index] ?? each])) {
    mixed.push(await adapter.post({ to: lobby, key: `mixed.${mixed.length}`, part }));
  }
  expect(await wordsAbove(mixed.at(-2))).toEqual(["red"]);
  expect(await wordsAbove(mixed.at(-1))).toEqual(["tan"]);
});

test("an address leads to its channel, private thread or DM, unless that is gone", async ({ office }) => {
  const { discord, adapter, ann, general } = office;
  const at = (channel: string) => adapter.workspace?.placeAt?.({ platform: "discord", channel });
  const { thread } = discord.startPrivateThread(ann, general);
  const inServer = {
    platform: "discord",
    workspace: discord.workspace,
    channelName: "general",
    direct: false,
  };
  expect(await at(general)).toEqual({ ...inServer, channel: general });
  expect(await at(thread)).toEqual({ ...inServer, channel: thread, parentChannel: general });
  expect(await at(discord.openDm(ann).channel)).toMatchObject({ workspace: "", direct: true });
  expect(await at("123456789012345678")).toBeUndefined();
});
