import { describe, expect, vi } from "vitest";
import type { HistoryQuery } from "../../../src/ports/adapter.js";
import type { Place, Remark } from "../../../src/ports/events.js";
import { HISTORY, type Office, present, test, testWith } from "./harness.js";

const HOUR_MS = 3_600_000;
const hoursAgo = (hours: number) => Date.now() - hours * HOUR_MS;
const outline = (remarks: Remark[]) =>
  remarks.map(({ text, replies = [] }) => [text, ...replies.map((reply) => reply.text)]);

const placeOf = async ({ adapter }: Office, channel: string) =>
  present(await adapter.workspace?.placeAt?.({ platform: "discord", channel }));

async function catchUp(office: Office, query: Partial<HistoryQuery>, from?: Place, id = office.ann) {
  const full = { limit: 300, deadline: Date.now() + 60_000, ...query };
  const place = from ?? (await placeOf(office, office.general));
  const reading = office.adapter.workspace?.catchUp?.(
    { id, name: "Someone" },
    place,
    full,
    new AbortController().signal,
  );
  return present(await reading);
}

describe("catchUp", () => {
  test("it reads the threads that were active in the range, however old or archived, and no others", async ({
    office,
  }) => {
    const { discord, ann, bob, general, lobby } = office;
    const thread = (text: string, hours: number, replies: number[]) => {
      const spot = { channel: general, thread: discord.write(bob, lobby, text, { at: hoursAgo(hours) }) };
      for (const age of replies) discord.write(ann, spot, `${age} ago`, { at: hoursAgo(age) });
      return spot;
    };
    const old = thread("old", 900, [800, 20, 1]);
    discord.archive(thread("stale", 800, [700]).thread, { at: hoursAgo(600) });
    discord.archive(thread("archived", 700, [22]).thread, { at: hoursAgo(21) });
    // More than a page of threads was archived after that one.
    for (let index = 0; index < 100; index += 1) {
      discord.archive(thread("idle", 600 - index, [400]).thread, { at: hoursAgo(10) + index * 1000 });
    }
    discord.deleteMessage(lobby, thread("deleted", 30, [5]).thread);
    discord.write(bob, lobby, "alone", { at: hoursAgo(3) });
    discord.write(ann, discord.startPrivateThread(ann, general), "secret", { at: hoursAgo(3) });

    const { remarks, gaps } = await catchUp(office, { since: hoursAgo(24), until: hoursAgo(2) });
    expect(outline(remarks)).toEqual([
      ["old", "20 ago"],
      ["archived", "22 ago"],
      ["[thread: Thread]", "5 ago"],
      ["alone"],
    ]);
    expect(remarks[0]?.link).toBe(discord.linkTo(lobby, old.thread));
    expect(remarks[1]?.replies?.[0]?.link).toMatch(`/channels/${discord.workspace}/`);
    expect([gaps, discord.calls(HISTORY)]).toEqual([[], 4]);
  });

  test("it gives a forum's posts with their titles, and a link's whole thread", async ({ office }) => {
    const { discord, ann, bob, lobby } = office;
    const forum = discord.addChannel("help", "forum");
    const post = discord.forumPost(bob, forum, "VPN down?", "Since noon.");
    const reply = discord.write(ann, post, "Fixed.");
    discord.archive(post.thread);
    discord.forumPost(bob, forum, "Printer", "Jammed.");
    await expect.poll(() => office.intake.offered).toHaveLength(3);
    const whole = ["VPN down?\nSince noon.", "Fixed."];
    const read = async (target: string) => outline((await catchUp(office, { target })).remarks);
    expect(await read("#help")).toEqual([whole, ["Printer\nJammed."]]);
    for (const id of [reply, post.thread]) expect(await read(discord.linkTo(post, id))).toEqual([whole]);

    const { thread } = await discord.startThread(bob, office.general, "lunch?");
    discord.write(ann, { ...lobby, thread }, "yes");
    expect(await read(discord.linkTo(lobby, thread))).toEqual([["lunch?", "yes"]]);
    await expect(read(discord.linkTo(lobby, reply))).rejects.toThrow("deleted, or the link is wrong");
  });

  test("it names what a limit, a failure or the deadline kept from it", async ({ office }) => {
    const { discord, ann, bob, general, lobby } = office;
    const spot = await discord.startThread(bob, general, "long");
    for (let index = 0; index < 301; index += 1) discord.write(ann, spot, `${index}`);
    discord.write(bob, lobby, "last");
    const cut = await catchUp(office, { since: hoursAgo(1), limit: 1 });
    expect(cut.remarks.map(({ text, replies }) => [text, replies?.length])).toEqual([
      ["long", 300],
      ["last", undefined],
    ]);
    expect(cut.gaps).toEqual([
      expect.stringContaining("latest 1 message outside"),
      expect.stringContaining("replies before https"),
    ]);

    const before = discord.calls(HISTORY);
    discord.intercept = (route) => {
      if (route.includes("archived")) return { type: "server_error" };
      return route === HISTORY && discord.calls(HISTORY) > before + 1
        ? { type: "rate_limit", retryAfterSeconds: 90 }
        : undefined;
    };
    const late = await catchUp(office, {});
    expect(outline(late.remarks)).toEqual([["long"], ["last"]]);
    expect(late.gaps).toEqual([
      expect.stringContaining("archived threads"),
      expect.stringContaining(`<#${spot.thread}>`),
    ]);
  });

  test("it opens only what the requester can read, and what is private only there or in their DM", async ({
    office,
  }) => {
    const { discord, ann, bob, general } = office;
    const [open, hr, blind] = [
      discord.addChannel("open"),
      discord.addChannel("hr"),
      discord.addChannel("blind"),
    ];
    discord.restrictChannel(hr, [ann]);
    discord.setOverwrites(blind, { [ann]: { deny: ["readHistory"] } });
    discord.setGroup("moderators", [bob], ["manageThreads"]);
    const [secret, annsDm] = [discord.startPrivateThread(ann, general).thread, discord.openDm(ann).channel];
    const [here, inHr, inDm, inBobsDm] = await Promise.all(
      [general, hr, annsDm, discord.openDm(bob).channel].map((id) => placeOf(office, id)),
    );
    const outcome = (channel: string, from: Place | undefined, person: string) => {
      const target = discord.linkTo({ channel }, discord.write(ann, { channel }, "read"));
      return catchUp(office, { target }, from, person).then(
        ({ remarks }) => outline(remarks).flat().at(-1),
        (error) => /no such channel|in a DM/.exec(error.message)?.[0] ?? error,
      );
    };
    for (const [channel, from, person, expected] of [
      [open, here, ann, "read"],
      [open, here && { ...here, workspace: "123456789012345678" }, ann, "in a DM"],
      [blind, inDm, ann, "no such channel"],
      [hr, here, ann, "in a DM"],
      [hr, inHr, ann, "read"],
      [hr, inDm, ann, "read"],
      [hr, inBobsDm, bob, "no such channel"],
      [secret, here, ann, "in a DM"],
      [secret, inDm, ann, "read"],
      [secret, inBobsDm, bob, "no such channel"],
      [annsDm, inDm, ann, "read"],
      [annsDm, here, ann, "in a DM"],
      [annsDm, inBobsDm, bob, "no such channel"],
    ] as const) {
      expect(
        await outcome(channel, from, person),
        `${discord.nameOf(channel)} from ${from?.channelName}`,
      ).toBe(expected);
    }
    discord.leaveServer(bob);
    expect(await outcome(open, inBobsDm, bob)).toBe("no such channel");
  });

  testWith({ messageContent: false })("it names the missing intent", async ({ office }) => {
    const forum = office.discord.addChannel("help", "forum");
    office.discord.forumPost(office.bob, forum, "Title", "hidden");
    await expect(catchUp(office, { target: forum })).rejects.toThrow("Message Content Intent");
  });
});

test("findPeople goes by names and nicknames, and by the roles of those who have written", async ({
  office,
}) => {
  const { discord, adapter, ann, bob, general, lobby, heard } = office;
  const [anna, dana] = [discord.addPerson("Anna"), discord.addPerson("Dana")];
  discord.setNickname(dana, "Dee Müller");
  discord.setGroup("on-call leads", [bob, dana, anna]);
  for (const person of [bob, dana]) discord.write(person, lobby, "morning");
  await discord.mention(ann, general, "hi");
  const { person, place } = await heard("hi");
  const find = async (words: string, from = place) =>
    present(await adapter.workspace?.findPeople?.(words, person, from)).map(
      (found) => `${found.person.name}: ${found.about}`,
    );

  expect(await find("@ann")).toEqual(["Ann: username ann", "Anna: username anna"]);
  for (const words of ["dee", "Dana", "muller", `<@${dana}>`])
    expect(await find(words)).toEqual(["Dee Müller: Dana, username dana"]);
  for (const words of ["Monitor", "nobody", "?", "x".repeat(200)]) expect(await find(words)).toEqual([]);
  discord.setGroup("on-call leads", [bob, anna]);
  expect(await find("the on-call lead")).toEqual([
    expect.stringMatching(/^Bob: .*on-call leads, which 2 members have/),
  ]);

  expect(await find("oncall lead")).toHaveLength(1);
  discord.setGroup("DBA", [anna]);
  for (let n = 0; n < 30; n++) discord.addPerson(`Sam ${n}`);
  expect(await find("Sam")).toHaveLength(30);
  await vi.waitFor(() => expect(find("the DBA")).rejects.toThrow("does not list who has it"));

  const dm = await placeOf(office, discord.openDm(ann).channel);
  expect(await find("bob", dm)).toHaveLength(1);
  discord.leaveServer(bob);
  expect(await find("bob")).toEqual([]);
  const stranger = { id: bob, name: "Bob" };
  expect(await adapter.workspace?.findPeople?.("ann", stranger, dm)).toEqual([]);
});
