import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished } from "vitest";
import { card, type Office, present, test, testWith } from "./harness.js";

const HOUR_MS = 3_600_000;
const workspaceOf = ({ adapter }: Office) => present(adapter.workspace);
const refusal = (text: string) => ({ name: "RefusedError", message: expect.stringContaining(text) });

async function ask({ discord, ann, general, heard }: Office, channel = general) {
  await discord.mention(ann, channel, `hi ${channel}`);
  return heard(`hi ${channel}`);
}

describe("readHistory", () => {
  test("it gives the latest messages of a time range across pages, without cards", async ({ office }) => {
    const { discord, bob, lobby, send } = office;
    const start = Date.now() - 300 * HOUR_MS;
    for (let hour = 0; hour < 250; hour += 1) {
      discord.write(bob, lobby, `${hour}`, { at: start + hour * HOUR_MS });
    }
    await send(lobby, card());
    await send(lobby, { kind: "file", name: "a.csv", text: "1", markdown: "Here." });
    const { place, address } = await ask(office);
    const read = async (range: { since?: number; until?: number; limit: number }) =>
      (await workspaceOf(office).readHistory(place, address, { thread: false, ...range })).map(
        ({ text, attachments = [] }) => [text, ...attachments.map(({ name }) => name)].join(" "),
      );

    expect(await read({ limit: 3 })).toEqual(["249", "Here. a.csv", `hi ${office.general}`]);
    const range = { since: start + 10 * HOUR_MS, until: start + 220 * HOUR_MS };
    expect(await read({ ...range, limit: 500 })).toEqual(
      Array.from({ length: 211 }, (_, index) => `${index + 10}`),
    );
    expect(await read({ ...range, limit: 2 })).toEqual(["219", "220"]);
    expect(await read({ until: 0, limit: 2 })).toEqual([]);
  });

  test.for(["text", "forum"] as const)(
    "a thread in a %s channel begins with its first post",
    async (kind, { office }) => {
      const { discord, ann, bob, heard } = office;
      const spot = await discord.startThread(bob, discord.addChannel("help", kind), "start");
      await discord.say(ann, spot, "sum up", { mention: true });
      const { place, address } = await heard("sum up");
      expect(await workspaceOf(office).readHistory(place, address, { thread: true, limit: 9 })).toMatchObject(
        [
          { author: { name: "Bob" }, text: kind === "forum" ? "Post\nstart" : "start" },
          { author: { name: "Ann" }, text: "sum up" },
        ],
      );
    },
  );

  test("it never leaves the place's own channel", async ({ office }) => {
    const { discord, ann, bob, general, lobby, heard } = office;
    const { readHistory } = workspaceOf(office);
    discord.write(bob, lobby, "outside");
    await discord.say(ann, discord.startPrivateThread(ann, general), "inside", { mention: true });
    const inside = await heard("inside");
    expect(await readHistory(inside.place, inside.address, { thread: false, limit: 9 })).toMatchObject([
      { text: "inside" },
    ]);

    const { place, address } = await ask(office);
    const elsewhere = await discord.startThread(bob, discord.addChannel("hr"), "secret");
    for (const stray of [elsewhere, { thread: elsewhere.thread }]) {
      const reading = readHistory(place, { ...address, ...stray }, { thread: true, limit: 9 });
      await expect(reading).rejects.toMatchObject(refusal("only the channel"));
    }
  });

  test("it names a missing permission, where Discord would give no messages", async ({ office }) => {
    office.discord.setOverwrites(office.general, { [office.discord.botId]: { deny: ["readHistory"] } });
    const { place, address } = await ask(office);
    const reading = workspaceOf(office).readHistory(place, address, { thread: false, limit: 9 });
    await expect(reading).rejects.toMatchObject(refusal("Read Message History"));
  });

  testWith({ messageContent: false })("it names the missing intent", async ({ office }) => {
    office.discord.write(office.bob, office.lobby, "hidden");
    const { place, address } = await ask(office);
    const reading = workspaceOf(office).readHistory(place, address, { thread: false, limit: 9 });
    await expect(reading).rejects.toMatchObject(refusal("Message Content Intent"));
  });
});

describe("destination", () => {
  /** The address, or the reason for the refusal. */
  function lookUp(office: Office, target: string, id = office.ann) {
    const { discord, general } = office;
    const from = { platform: "discord", workspace: discord.workspace, channel: general, direct: false };
    return workspaceOf(office)
      .destination({ id, name: "Someone" }, from, target)
      .catch((error) => (error.name === "RefusedError" ? error.message : Promise.reject(error)));
  }

  test("a channel is found by name, mention or id, and a hidden one seems not to exist", async ({
    office,
  }) => {
    const { discord, ann, bob } = office;
    const [hr, twin] = [discord.addChannel("hr"), discord.addChannel("hr")];
    discord.restrictChannel(hr, [ann]);
    discord.restrictChannel(twin, []);
    await ask(office);
    const unknown = await lookUp(office, "#nowhere");
    expect(unknown).toContain("no such channel");
    for (const target of ["#HR", `<#${hr}>`, hr]) {
      expect(await lookUp(office, target)).toEqual({ platform: "discord", channel: hr });
      expect(await lookUp(office, target, bob)).toBe(unknown);
    }
    discord.restrictChannel(twin, [ann]);
    expect(await lookUp(office, "#hr")).toContain(`<#${hr}>, <#${twin}>`);
  });

  test("overwrites apply in Discord's order, and not to administrators", async ({ office }) => {
    const { discord, ann, bob, general, lobby } = office;
    const [muted, staff] = [discord.setGroup("muted", [ann]), discord.setGroup("staff", [ann])];
    discord.setGroup("admins", [bob], ["administrator"]);
    const [allow, deny] = [{ allow: ["send" as const] }, { deny: ["send" as const] }];
    const refused = expect.stringContaining("You can't post");
    for (const [overwrites, expected] of [
      [{}, refused],
      [{ [staff]: allow, [muted]: deny }, lobby],
      [{ [staff]: allow, [ann]: deny }, refused],
      [{ [muted]: deny, [ann]: allow }, lobby],
      [{ [ann]: allow, [discord.botId]: deny }, expect.stringContaining("I have no permission")],
    ]) {
      discord.setOverwrites(general, { [discord.workspace]: deny, [discord.botId]: allow, ...overwrites });
      expect(await lookUp(office, general)).toEqual(expected);
    }
    discord.setOverwrites(general, { [bob]: { deny: ["view", "send"] } });
    expect(await lookUp(office, general, bob)).toEqual(lobby);
  });

  test("a time-out, leaving the server and a failed look-up each refuse at once", async ({ office }) => {
    const { discord, ann, bob, general, lobby } = office;
    discord.timeOut(ann, Date.now() - HOUR_MS);
    expect(await lookUp(office, general)).toEqual(lobby);
    discord.timeOut(ann, Date.now() + HOUR_MS);
    expect(await lookUp(office, general)).toContain("You can't post");
    discord.leaveServer(ann);
    expect(await lookUp(office, general)).toContain("no such channel");
    discord.intercept = () => ({ type: "server_error" });
    expect(await lookUp(office, general, bob)).toContain("couldn't check");
  });

  test("a thread follows its parent, its lock and its members, and a forum takes no messages", async ({
    office,
  }) => {
    const { discord, ann, bob, general } = office;
    const open = await discord.startThread(bob, general, "lunch?");
    const { thread: closed } = discord.startPrivateThread(ann, general);
    expect(await lookUp(office, open.thread)).toEqual({ platform: "discord", ...open });
    expect(await lookUp(office, closed)).toEqual({ platform: "discord", channel: closed });
    expect(await lookUp(office, closed, bob)).toContain("no such channel");
    discord.archive(open.thread, { locked: true });
    expect(await lookUp(office, open.thread)).toContain("You can't post");
    discord.restrictChannel(general, [bob]);
    expect(await lookUp(office, closed)).toContain("no such channel");
    expect(await lookUp(office, discord.addChannel("help", "forum"))).toContain("takes no messages");
  });

  test("a DM needs a person in a shared server", async ({ office }) => {
    const { discord, bob } = office;
    expect(discord.dmOf(bob)).toBeUndefined();
    for (const target of [`<@${bob}>`, bob]) {
      expect(await lookUp(office, target)).toEqual({ platform: "discord", ...present(discord.dmOf(bob)) });
    }
    expect(await lookUp(office, discord.botId)).toContain("is an app");
    discord.leaveServer(bob);
    expect(await lookUp(office, bob)).toContain("no such channel or person");
    expect(await lookUp(office, office.ann, bob)).toContain("no such channel or person");
    expect(await lookUp(office, discord.openDm(bob).channel)).toContain("no such channel or person");
  });
});

test("threadUnder gives the place that replies there will have, and nothing in a DM", async ({ office }) => {
  const { discord, ann, lobby, heard, send, textsAt } = office;
  const { threadUnder } = workspaceOf(office);
  const { place, person } = await ask(office);
  const [id] = await send(lobby, { kind: "notice", markdown: "Daily summary" });
  const under = present(await threadUnder(place, person, present(id)));
  await send(under.address, { kind: "text", markdown: "All quiet." });
  const spot = discord.threadUnder(present(discord.messages(lobby)[0]));
  expect([discord.nameOf(present(spot.thread)), ...textsAt(spot)]).toEqual(["Daily summary", "All quiet."]);
  await discord.say(ann, spot, "thanks", { mention: true });
  expect((await heard("thanks")).place).toEqual(under.place);

  await discord.dm(ann, "psst");
  const dm = await heard("psst");
  const [inDm] = await send(dm.address, { kind: "notice", markdown: "Reminder" });
  expect(await threadUnder(dm.place, person, present(inDm))).toBeUndefined();
});

describe("download", () => {
  const bytes = Uint8Array.of(0, 255, 13, 10);

  async function attach(office: Office) {
    const files = [{ name: "a b.png", mimeType: "image/png", bytes }];
    const spot = await office.discord.dm(office.ann, "see", { files });
    const { key, attachments } = await office.heard("see");
    const attachment = present(attachments?.[0]);
    const download = (changes = {}, maxBytes = 4) =>
      workspaceOf(office).download({ ...attachment, ...changes }, maxBytes, new AbortController().signal);
    return {
      source: attachment.source,
      download,
      remove: () => office.discord.deleteMessage(spot, key.replace(/\D/g, "")),
    };
  }

  test("it renews an address that has expired, for as long as the message exists", async ({ office }) => {
    const { source, download, remove } = await attach(office);
    expect(await download()).toEqual(bytes);
    office.discord.expireFileUrls();
    expect(await download({ source: { ...source, url: source.url?.replace(/ex=\w+/, "ex=1") } })).toEqual(
      bytes,
    );
    expect(office.discord.calls("DOWNLOAD")).toBe(2);
    expect(await download()).toEqual(bytes);
    remove();
    await expect(download()).rejects.toMatchObject(refusal("deleted"));
  });

  test("it refuses past the limit, whatever size was declared", async ({ office }) => {
    const { download } = await attach(office);
    await expect(download({}, 3)).rejects.toMatchObject(refusal("limit of 3 bytes"));
    expect(office.discord.calls("DOWNLOAD")).toBe(0);
    await expect(download({ bytes: 1 }, 3)).rejects.toMatchObject(refusal("limit of 3 bytes"));
  });

  test("it asks no other host", async ({ office }) => {
    const other = createServer((_, response) => response.end("data")).listen(0, "127.0.0.1");
    onTestFinished(() => void other.close());
    await once(other, "listening");
    const { source, download } = await attach(office);
    const url = `http://127.0.0.1:${(other.address() as AddressInfo).port}/a.png`;
    await expect(download({ source: { ...source, url } })).rejects.toMatchObject(
      refusal("not hosted by Discord"),
    );
  });
});
