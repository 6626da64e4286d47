import { describe, expect } from "vitest";
import { gate, present, test, testWith } from "./harness.js";

describe("places", () => {
  test("a DM is one conversation", async ({ office: { discord, ann, heard } }) => {
    const { channel } = await discord.dm(ann, "hello");
    expect(await heard("hello")).toEqual({
      type: "message",
      key: expect.any(String),
      at: expect.any(Number),
      person: { id: ann, name: "Ann" },
      place: { platform: "discord", workspace: "", channel, direct: true },
      address: { platform: "discord", channel },
      text: "hello",
      addressed: true,
      mentions: [],
      hasEarlier: false,
    });
  });

  test("a mention and the thread made from it are one place", async ({ office }) => {
    const { discord, ann, general, heard } = office;
    const spot = await discord.mention(ann, general, "stop");
    const place = {
      platform: "discord",
      workspace: discord.workspace,
      channelName: "general",
      direct: false,
      ...spot,
    };
    expect(await heard("stop")).toMatchObject({ place, addressed: true, hasEarlier: false });

    await discord.say(ann, spot, "and then");
    const followUp = await heard("and then");
    expect(followUp.place).toEqual(place);
    expect(followUp).toMatchObject({ addressed: false, hasEarlier: true });
  });

  test("a forum post shares its forum's memory", async ({ office: { discord, ann, heard } }) => {
    const spot = await discord.startThread(
      ann,
      discord.addChannel("help", "forum"),
      `<@${discord.botId}> how?`,
    );
    expect(await heard("Post\nhow?")).toMatchObject({
      place: { ...spot, channelName: "help" },
      hasEarlier: false,
    });
  });

  test("Memory leak: wrong destination: a private thread is its own channel", async ({ office }) => {
    const { discord, ann, general, heard, send, textsAt } = office;
    const spot = discord.startPrivateThread(ann, general);
    await discord.say(ann, spot, "secret", { mention: true });
    const { place, address } = await heard("secret");
    expect(place).toEqual({
      platform: "discord",
      workspace: discord.workspace,
      channel: spot.thread,
      channelName: "general",
      parentChannel: general,
      direct: false,
    });
    await send(address, { kind: "text", markdown: "Kept." });
    expect(textsAt(spot)).toEqual(["Kept."]);
  });

  test.for(["set to inline", "a voice channel", "closed to threads"])(
    "a channel that is %s is one conversation, answered by replies",
    async (kind, { office: { discord, ann, heard, send } }) => {
      const name = kind === "set to inline" ? "inline" : "other";
      const channel = discord.addChannel(name, kind === "a voice channel" ? "voice" : "text");
      if (kind === "closed to threads") discord.forbidThreads(channel);
      const { thread: messageId } = await discord.mention(ann, channel, "hi");
      const { place, address } = await heard("hi");
      expect(place.thread).toBeUndefined();
      await send(address, { kind: "text", markdown: "Hello." });
      expect(discord.messages({ channel })).toMatchObject([
        { text: "Hello.", replyTo: messageId, pings: [] },
      ]);
    },
  );
});

describe("whom a message is for", () => {
  test("Mentions: bot's role: it counts and is stripped, and other roles do not count", async ({
    office,
  }) => {
    const { discord, intake, ann, general, heard } = office;
    const ops = discord.setGroup("ops", [ann, discord.botId]);
    discord.write(ann, { channel: general }, `<@&${ops}> lunch?`);
    discord.write(ann, { channel: general }, `<@&${discord.botRoleId}> hi`);
    expect(await heard("hi")).toMatchObject({ addressed: true });
    expect(intake.offered).toHaveLength(1);
  });

  test("a reply to the bot is addressed, even with its ping off", async ({ office }) => {
    const { discord, ann, lobby, heard, send } = office;
    await send(lobby, { kind: "text", markdown: "Done." });
    discord.write(ann, lobby, "why?", { replyTo: present(discord.messages(lobby)[0]).id, ping: false });
    expect(await heard("why?")).toMatchObject({ addressed: true, mentions: [], hasEarlier: true });
  });

  test.for([true, false])("a reply to a person lists them once (ping: %s)", async (ping, { office }) => {
    const { discord, ann, bob, general, heard } = office;
    const spot = await discord.mention(ann, general, "hi");
    await heard("hi");
    discord.write(ann, spot, "thanks", { replyTo: discord.write(bob, spot, "try this"), ping });
    expect(await heard("thanks")).toMatchObject({ addressed: false, mentions: [{ id: bob, name: "Bob" }] });
  });

  test("other talk, system messages and its own posts start nothing", async ({ office }) => {
    const { discord, intake, ann, lobby, heard, send } = office;
    const bot = `<@${discord.botId}>`;
    discord.write(ann, lobby, "@everyone lunch?");
    discord.write(ann, lobby, bot, { type: 6 });
    await send(lobby, { kind: "text", markdown: `${bot} is me` });
    discord.write(ann, lobby, `${bot} last`);
    await heard("last");
    expect(intake.offered).toHaveLength(1);
  });

  test("Duplicate reply: link preview: an update to a message is no event", async ({ office }) => {
    const { discord, intake, ann, heard } = office;
    const spot = discord.openDm(ann);
    const id = discord.write(ann, spot, "see https://example.com");
    const author = { id: ann, username: "ann" };
    discord.dispatch("MESSAGE_UPDATE", {
      id,
      channel_id: spot.channel,
      author,
      embeds: [{ title: "Example" }],
    });
    discord.write(ann, spot, "last");
    await heard("last");
    expect(intake.offered).toHaveLength(2);
  });

  test("Duplicate reply: two events: every delivery on every replica is the same event", async ({
    office,
  }) => {
    const { discord, intake, ann, general, connect } = office;
    await connect();
    await discord.mention(ann, general, "status?");
    await discord.repeatLastEvent();
    await expect.poll(() => intake.offered).toHaveLength(4);
    expect(intake.offered).toEqual(Array(4).fill(intake.events[0]));
  });
});

describe("text", () => {
  test("mentions read as names, except in code", async ({
    office: { discord, adapter, intake, ann, bob, general },
  }) => {
    const ops = discord.setGroup("ops", []);
    const text = `ask <@!${bob}> and <@&${ops}> in <#${general}> <:party:123> about \`<@${bob}>\``;
    await discord.mention(ann, general, text);
    await expect.poll(() => intake.messages).toHaveLength(1);
    expect(await adapter.describe(present(intake.messages[0]))).toMatchObject({
      text: `ask @Bob and @ops in #general :party: about \`<@${bob}>\``,
      mentions: [{ id: bob, name: "Bob" }],
    });
  });

  test.for([", stop", ": stop", " , stop"])(
    "a mention followed by %j leaves the bare word",
    async (rest, { office }) => {
      const { discord, intake, ann, lobby } = office;
      discord.write(ann, lobby, `<@${discord.botId}>${rest}`);
      await expect.poll(() => intake.texts).toEqual(["stop"]);
    },
  );

  test("a file alone is a message, and forwarded messages are quoted", async ({
    office: { discord, intake, ann },
  }) => {
    const files = [{ name: "log.txt", mimeType: "text/plain", bytes: Buffer.from("boot") }];
    const forwarded = { content: "one\ntwo", embeds: [], attachments: [], mentions: [], mention_roles: [] };
    const message_reference = { type: 1, channel_id: "1", message_id: "2" };
    await discord.dm(ann, "", { files });
    discord.write(ann, discord.openDm(ann), "", {
      extra: { message_reference, message_snapshots: [{ message: forwarded }] },
    });
    await expect.poll(() => intake.texts).toEqual(["", ""]);
    expect(intake.messages[1]?.embeds).toMatchObject([{ text: "one\ntwo", author: { app: true } }]);
    expect(intake.messages[0]?.attachments).toMatchObject([
      { name: "log.txt", mimeType: "text/plain", bytes: 4 },
    ]);
  });

  test("a file alone counts as a follow-up in a thread", async ({ office }) => {
    const { discord, ann, general, heard } = office;
    const spot = await discord.mention(ann, general, "hi");
    await heard("hi");
    await discord.say(ann, spot, "", {
      files: [{ name: "a.png", mimeType: "image/png", bytes: Buffer.of(1) }],
    });
    expect(await heard("")).toMatchObject({ addressed: false, attachments: [{ name: "a.png" }] });
  });
});

describe("other apps", () => {
  test("Alert with no text: its embed is the message, answered in a thread even where replies are inline", async ({
    office,
  }) => {
    const { discord, intake, send, textsAt } = office;
    const spot = await discord.appPost("Grafana", discord.addChannel("inline"), "Disk full");
    await expect
      .poll(() => intake.offered)
      .toMatchObject([
        {
          text: "Disk full",
          person: { name: "Grafana", app: true },
          addressed: false,
          place: spot,
          address: spot,
        },
      ]);
    expect(discord.nameOf(spot.thread)).toBeUndefined();
    await send(present(intake.offered[0]).address, { kind: "text", markdown: "Looking." });
    expect(textsAt(spot)).toEqual(["Looking."]);
  });

  test("they address nobody, and are unheard in threads, in DMs and where no thread can be had", async ({
    office,
  }) => {
    const { discord, intake, ann, general, lobby, heard } = office;
    const bot = `<@${discord.botId}>`;
    const closed = discord.addChannel("closed");
    discord.forbidThreads(closed);
    const thread = await discord.startThread(ann, general, "lunch?");
    for (const spot of [thread, discord.openDm(ann), { channel: closed }, lobby]) {
      discord.write(undefined, spot, `${bot} ping`, { extra: { webhook_id: "1" } });
      discord.write(ann, spot, `${bot} ${JSON.stringify(spot)}`);
      await heard(JSON.stringify(spot));
    }
    expect(intake.offered.filter(({ person }) => person.app)).toMatchObject([
      { text: "ping", addressed: false, place: { channel: general } },
    ]);
  });

  test("an answer to one never falls back to the channel", async ({ office }) => {
    const { discord, intake, general, lobby, send } = office;
    const { thread } = await discord.appPost("Grafana", general, "Disk full");
    await expect.poll(() => intake.offered).toHaveLength(1);
    discord.deleteMessage(lobby, thread);
    const sending = send(present(intake.offered[0]).address, { kind: "text", markdown: "Looking." });
    await expect(sending).rejects.toMatchObject({ code: "undeliverable" });
  });
});

test("a slow channel stays in order and holds up no other", async ({
  office: { discord, intake, ann, bob, heard },
}) => {
  const slow = gate();
  intake.afterStoring = ({ person }) => (person.id === ann ? slow.opened : undefined);
  await discord.dm(ann, "first");
  await discord.dm(ann, "second");
  await discord.dm(bob, "other");
  await heard("other");
  expect(intake.texts).not.toContain("second");
  slow.open();
  await heard("second");
});

describe("without the Message Content intent", () => {
  const test = testWith({ messageContent: false });

  test("it says once to reply or mention, and starts no turn", async ({ office }) => {
    const { discord, intake, ann, general, connect, heard, send, textsAt } = office;
    await connect();
    const spot = await discord.mention(ann, general, "hi");
    await send((await heard("hi")).address, { kind: "text", markdown: "Hello." });
    await discord.say(ann, spot, "one");
    await discord.say(ann, spot, "two");
    discord.write(ann, spot, "three", { replyTo: present(discord.messages(spot)[0]).id });
    await expect.poll(() => intake.offered).toHaveLength(4);
    expect(intake.texts).toEqual(["hi", "three"]);
    expect(textsAt(spot)).toEqual(["Hello.", expect.stringMatching(/mention me.*reply/)]);
  });

  test("it keeps quiet in other people's threads", async ({
    office: { discord, ann, general, heard, textsAt },
  }) => {
    const spot = await discord.startThread(ann, general, "lunch?");
    await discord.say(ann, spot, "anyone?");
    await discord.say(ann, spot, "you?", { mention: true });
    await heard("you?");
    expect(textsAt(spot)).toEqual([]);
  });

  test("Mentions: bot's role: it explains why it cannot read one", async ({ office }) => {
    const { discord, intake, ann, general, textsAt } = office;
    const thread = discord.write(ann, { channel: general }, `<@&${discord.botRoleId}> hi`);
    await expect
      .poll(() => textsAt({ channel: general, thread }))
      .toEqual([expect.stringContaining("not my role")]);
    expect(intake.offered).toEqual([]);
  });
});
