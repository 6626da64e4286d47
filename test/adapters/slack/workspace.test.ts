import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { mayHaveToken } from "../../../src/adapters/slack/files.js";
import type { Person } from "../../../src/ports/events.js";
import { adapterFor, card, placeOf, required, setUp } from "./harness.js";

const refusal = (words: string) => ({ name: "RefusedError", message: expect.stringContaining(words) });

describe("readHistory", () => {
  test("reads a channel or a thread, without cards, notices, checklists or joins", async () => {
    const { slack, adapter, ana, channel, heard, parcel } = await setUp();
    await slack.appPost("Grafana", channel, "disk full");
    slack.postRaw(ana, { channel }, "has joined", { subtype: "channel_join" });
    const { place, address } = await heard(slack.mention(ana, channel, "why?"));
    const steps = [{ id: "a", title: "Look", status: "done" as const }];
    await adapter.post(parcel(address, { kind: "plan", title: "Plan", steps, markdown: "" }));
    await adapter.post(parcel(address, card()));
    await adapter.post(parcel(address, { kind: "notice", markdown: "Stopped." }));
    await adapter.post(parcel(address, { kind: "file", name: "a.csv", text: "a", markdown: "Logs" }));
    const read = async (thread: boolean) => {
      const remarks = await adapter.workspace.readHistory(place, address, { thread, limit: 10 });
      return remarks.map(({ author, text }) => `${author.name}: ${text}`);
    };
    expect(await read(false)).toEqual(["Grafana: disk full", "Ana: @Errand why?"]);
    expect(await read(true)).toEqual(["Ana: @Errand why?", "Errand: Logs\n[attached file: a.csv]"]);
    slack.api.limitOnce.set("conversations.history", 40);
    await expect(read(false)).rejects.toMatchObject(refusal("Try again in 40 s"));
    slack.scopes.delete("channels:history");
    await expect(read(true)).rejects.toMatchObject(refusal("channels:history"));
  });

  test.each([true, false])("keeps the latest within a time range (thread: %s)", async (thread) => {
    const { slack, adapter, ana, channel } = await setUp();
    const spot = await slack.startThread(ana, channel, "parent");
    const times: number[] = [];
    for (const text of ["a", "b", "c", "d"]) {
      const before = Date.now();
      await expect.poll(Date.now, { interval: 1 }).toBeGreaterThan(before);
      times.push(Math.floor(Number(slack.postRaw(ana, thread ? spot : { channel }, text)) * 1000));
    }
    const read = async (range: object) => {
      const address = { platform: "slack", ...spot };
      const remarks = await adapter.workspace.readHistory(placeOf(channel), address, {
        thread,
        limit: 9,
        ...range,
      });
      return remarks.map(({ text }) => text);
    };
    expect(await read({ since: times[1], until: times[2] })).toEqual(["b", "c"]);
    expect(await read({ until: times[2], limit: 2 })).toEqual(["b", "c"]);
    expect(await read({ limit: 1 })).toEqual(["d"]);
  });
});

describe("destination", () => {
  async function setUpPosting() {
    const world = await setUp();
    const resolve = async (id: string, target: string, fields: Partial<Person> = {}) => {
      const requester = { id, name: id, ...fields };
      return (await world.adapter.workspace.destination(requester, placeOf(world.channel), target)).channel;
    };
    return { ...world, resolve, ops: world.slack.addChannel("ops") };
  }

  test("a public channel is open to full members, and to guests and outsiders who are in it", async () => {
    const { slack, ana, ops, resolve } = await setUpPosting();
    for (const target of ["#ops", " #Ops", "ops", ops, `<#${ops}>`, `<#${ops}|ops>`]) {
      expect(await resolve(ana, target)).toBe(ops);
    }
    for (const options of [{ guest: true }, { team: "T0OTHER" }]) {
      const gil = slack.addPerson("Gil", options);
      await expect(resolve(gil, "#ops")).rejects.toMatchObject(refusal("no channel #ops"));
      await slack.startThread(gil, ops, "hello");
      expect(await resolve(gil, "#ops")).toBe(ops);
    }
  });

  test("a private channel needs membership now, and to others is like one that does not exist", async () => {
    const { slack, ana, ops, resolve } = await setUpPosting();
    const others = Array.from({ length: 1200 }, () => slack.addPerson("Other"));
    slack.restrictChannel(ops, [...others, ana]);
    expect(await resolve(ana, "#ops")).toBe(ops);
    slack.restrictChannel(ops, others);
    const hidden = await resolve(ana, "#ops").catch((error) => error);
    slack.deleteChannel(ops);
    expect(hidden).toMatchObject(refusal("no channel #ops"));
    await expect(resolve(ana, "#ops")).rejects.toEqual(hidden);
    const { channel: othersDm } = await slack.dm(required(others[0]), "hi");
    await expect(resolve(ana, othersDm)).rejects.toMatchObject(refusal("no channel"));
  });

  test("a channel that is closed, or that Errand is not in, is refused with the reason", async () => {
    const { slack, ana, ops, resolve } = await setUpPosting();
    const limited = (to: object) => ({ properties: { posting_restricted_to: to } });
    for (const [fields, words] of [
      [{ is_archived: true }, "archived"],
      [{ is_read_only: true }, "read-only"],
      [{ is_member: false }, "Invite me"],
      [limited({ user: ["U0OTHER"] }), "certain people"],
      [limited({ type: ["admin"] }), "certain people"],
    ] as const) {
      slack.changeChannel(ops, fields);
      await expect(resolve(ana, ops)).rejects.toMatchObject(refusal(words));
    }
    slack.changePerson(ana, { is_admin: true });
    expect(await resolve(ana, ops)).toBe(ops);
    slack.changePerson(ana, { deleted: true });
    await expect(resolve(ana, ops)).rejects.toMatchObject(refusal("no longer active"));
  });

  test("a DM goes from a full member to an active colleague, or from anyone to themselves", async () => {
    const { slack, ana, resolve } = await setUpPosting();
    const gil = slack.addPerson("Gil", { guest: true });
    expect(slack.dmOf(gil)).toBeUndefined();
    expect({ channel: await resolve(ana, `<@${gil}>`) }).toEqual(slack.dmOf(gil));
    expect({ channel: await resolve(gil, gil) }).toEqual(slack.dmOf(gil));
    await expect(resolve(gil, ana)).rejects.toMatchObject(refusal("guest"));
    for (const id of ["U0NOBODY", slack.botUser, slack.addPerson("Olu", { team: "T0OTHER" })]) {
      await expect(resolve(ana, id)).rejects.toMatchObject(refusal("not an active person"));
    }
    await expect(resolve(ana, "@Gil")).rejects.toMatchObject(refusal("Give their id"));
    slack.scopes.delete("im:write");
    await expect(resolve(ana, gil)).rejects.toMatchObject(refusal("im:write"));
  });

  test("an app reaches only the channel where it posted", async () => {
    const { ana, channel, ops, resolve } = await setUpPosting();
    expect(await resolve("A0ALERTS", "#support", { app: true })).toBe(channel);
    for (const target of [ops, ana]) {
      await expect(resolve("A0ALERTS", target, { app: true })).rejects.toMatchObject(refusal("another app"));
    }
  });
});

test("the thread under a post streams, and is the place where replies to it arrive", async () => {
  const { slack, adapter, ana, channel, heard, parcel } = await setUp();
  const olu = slack.addPerson("Olu", { team: "T0OTHER" });
  const id = await adapter.post(parcel({ platform: "slack", channel }, "Daily summary"));
  const requester = { id: olu, name: "Olu", guest: true };
  const { place, address } = required(await adapter.workspace.threadUnder(placeOf(channel), requester, id));
  await adapter.preview(parcel(address, "One", "next.0"), undefined);
  const spot = slack.threadUnder(required(slack.messages({ channel })[0]));
  expect(slack.messages(spot)).toMatchObject([{ text: "One", streaming: true }]);
  expect(address.hints).toMatchObject({ user: olu, team: "T0OTHER" });
  expect((await heard(slack.say(ana, spot, "thanks"))).place).toEqual(place);
});

describe("download", () => {
  const bytes = Uint8Array.of(0, 255, 10, 200);

  async function attach(mimeType = "application/pdf") {
    const world = await setUp();
    const { slack, ana, heard } = world;
    const message = await heard(slack.dm(ana, "", { files: [{ name: "a.pdf", mimeType, bytes }] }));
    const attachment = required(message.attachments?.[0]);
    const { workspace } = adapterFor(slack).adapter;
    const download = (maxBytes = 100, signal = new AbortController().signal) =>
      workspace.download(attachment, maxBytes, signal);
    const id = required(attachment.source.id);
    const change = (fields: Parameters<typeof slack.changeFile>[1]) => slack.changeFile(id, fields);
    return { ...world, message, id, download, change };
  }

  test.each(["application/pdf", "text/html"])("a message may be only a file of %s", async (mimeType) => {
    const { message, download } = await attach(mimeType);
    expect(message).toMatchObject({ text: "", attachments: [{ name: "a.pdf", mimeType, bytes: 4 }] });
    expect(await download(4)).toEqual(bytes);
  });

  test("a file that comes as a bare id is described and downloaded", async () => {
    const { slack, adapter, ana, message, id, heard, newThread } = await attach();
    const files = [{ id, mode: "file_access", file_access: "check_file_info" }];
    const bare = await heard(slack.postRaw(ana, await newThread(), "", { subtype: "file_share", files }));
    expect((await adapter.describe(bare)).attachments).toEqual(message.attachments);
    const { signal } = new AbortController();
    expect(await adapter.workspace.download(required(bare.attachments?.[0]), 9, signal)).toEqual(bytes);
  });

  test("what cannot be had is refused with its reason", async () => {
    const { slack, download, change } = await attach();
    await expect(download(3)).rejects.toMatchObject(refusal("limit of 3 bytes"));
    change({ serve: (response) => void response.write("x".repeat(101)) });
    await expect(download()).rejects.toMatchObject(refusal("limit of 100 bytes"));
    change({ serve: (response) => response.writeHead(200, { "content-type": "text/html" }).end("Sign in") });
    await expect(download()).rejects.toMatchObject(refusal("files:read"));
    change({ serve: (response) => response.writeHead(403).end() });
    await expect(download()).rejects.toMatchObject(refusal("HTTP 403"));
    change({ serve: (response) => response.writeHead(302, { location: response.req.url }).end() });
    await expect(download()).rejects.toMatchObject(refusal("redirected too often"));
    change({ extra: { is_external: true } });
    await expect(download()).rejects.toMatchObject(refusal("outside Slack"));
    slack.api.refusals.set("files.info", "file_deleted");
    await expect(download()).rejects.toMatchObject(refusal("no longer offers"));
    slack.api.refusals.clear();
    slack.scopes.delete("files:read");
    await expect(download()).rejects.toMatchObject(refusal("files:read"));
  });

  test("a stalled download ends with its signal", async () => {
    const { download, change } = await attach();
    const stop = new AbortController();
    change({ serve: (response) => void response.write("x", () => stop.abort()) });
    await expect(download(100, stop.signal)).rejects.toMatchObject({ name: "AbortError" });
  });

  test("the token goes to no other host, nor back to Slack by way of one", async () => {
    const { slack, id, download, change } = await attach();
    const tokens: (string | undefined)[] = [];
    const home = new URL(`/files-pri/${id}`, slack.env.SLACK_API_URL).href;
    const other = createServer((request, response) => {
      tokens.push(request.headers.authorization);
      if (request.url === "/back") response.writeHead(302, { location: home });
      response.end(bytes);
    }).listen(0, "127.0.0.1");
    await once(other, "listening");
    onTestFinished(() => other.close().closeAllConnections());
    const origin = `http://127.0.0.1:${(other.address() as AddressInfo).port}`;

    change({ serve: (response) => response.writeHead(302, { location: origin }).end() });
    expect(await download()).toEqual(bytes);
    change({ serve: (response) => response.writeHead(302, { location: `${origin}/back` }).end() });
    await expect(download()).rejects.toMatchObject(refusal("files:read"));
    change({ extra: { url_private: origin } });
    await expect(download()).rejects.toMatchObject(refusal("not one of Slack's hosts"));
    expect(tokens).toEqual([undefined, undefined]);
  });

  test.each([
    ["https://files.slack.com/f", true],
    ["https://files.slack-gov.com/f", true],
    ["https://proxy.example/f", true],
    ["http://files.slack.com/f", false],
    ["https://files.slack.com.example/f", false],
    ["https://files.slack.com@other.example/f", false],
    ["https://notslack.com/f", false],
  ])("whether %s may have the token is %s", (url, allowed) => {
    expect(mayHaveToken(new URL(url), "https://proxy.example/api/")).toBe(allowed);
  });
});
