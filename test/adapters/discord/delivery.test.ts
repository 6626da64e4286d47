import { afterEach, describe, expect, vi } from "vitest";
import { DeliveryError } from "../../../src/ports/adapter.js";
import { card, EDIT, firstTime, gate, POST, present, test } from "./harness.js";

const LOST = { type: "lost_reply" } as const;
const TYPING = "POST /channels/:id/typing";

function skipAhead(ms: number) {
  const now = Date.now() + ms;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
}

afterEach(() => void vi.useRealTimers());

describe("a process that was frozen", () => {
  test("in a post does not undo what its successor has since shown", async ({ office }) => {
    const { discord, adapter, ann, create, heard, parcel, textsAt } = office;
    const spot = await discord.dm(ann, "hi");
    const late = parcel((await heard("hi")).address, "Open.");
    const later = { ...late, part: { ...late.part, content: "Closed." } };
    await create().post(later);
    discord.intercept = () => void skipAhead(6000);
    await expect(adapter.post(late)).rejects.toThrow("too late");
    expect(textsAt(spot)).toEqual(["Closed."]);
  });

  test("while it waited out a rate limit does not send its edit", async ({ office }) => {
    const { discord, adapter, ann, heard, parcel, textsAt } = office;
    const spot = await discord.dm(ann, "hi");
    const { address } = await heard("hi");
    const id = await adapter.post(parcel(address, "Newer."));
    // The clock jumps towards the end of the wait.
    const start = Date.now();
    let limitedAt = Number.POSITIVE_INFINITY;
    const clock = vi
      .spyOn(Date, "now")
      .mockImplementation(() => start + (performance.now() - limitedAt >= 900 ? 6000 : 0));
    discord.faults = () => {
      discord.faults = undefined;
      limitedAt = performance.now();
      return { type: "rate_limit", retryAfterSeconds: 1 };
    };
    const editing = adapter.edit(parcel(address, "Older."), id).finally(() => clock.mockRestore());
    await expect(editing).rejects.toMatchObject({ code: "rate_limited" });
    expect(textsAt(spot)).toEqual(["Newer."]);
  });
});

describe("threads", () => {
  test("a thread is made when first needed, once, by whichever replica", async ({ office }) => {
    const { discord, adapter, ann, general, create, heard, parcel, textsAt } = office;
    const spot = await discord.mention(ann, general, `refund\n${"😀".repeat(60)}`);
    const { address } = await heard(`refund\n${"😀".repeat(60)}`);
    expect(discord.nameOf(spot.thread)).toBeUndefined();
    await Promise.all([adapter.post(parcel(address, "One.")), create().post(parcel(address, "Two."))]);
    expect(textsAt(spot).sort()).toEqual(["One.", "Two."]);
    expect(discord.nameOf(spot.thread)).toBe(`refund ${"😀".repeat(36)}…`);
  });

  test("a lost reply to making the thread is overcome by the retry", async ({ office }) => {
    const { discord, adapter, ann, general, heard, parcel, textsAt } = office;
    const spot = await discord.mention(ann, general, "");
    const answer = parcel((await heard("")).address, "Yes?");
    discord.intercept = firstTime(LOST);
    await expect(adapter.post(answer)).rejects.toThrow("failed");
    await adapter.post(answer);
    expect(textsAt(spot)).toEqual(["Yes?"]);
  });

  test("where the thread is refused, the answer is a reply that any process can edit", async ({ office }) => {
    const { discord, adapter, ann, general, lobby, create, heard, parcel } = office;
    const spot = await discord.mention(ann, general, "hi");
    const { address } = await heard("hi");
    discord.forbidThreads(general);
    const id = await adapter.post(parcel(address, "Hello."));
    await create().edit(parcel(address, "Hello there."), id);
    expect(discord.messages(lobby)).toMatchObject([
      { text: "Hello there.", replyTo: spot.thread, pings: [] },
    ]);
  });

  test("where a reply is refused, the answer is a plain message", async ({ office }) => {
    const { discord, adapter, ann, heard, parcel, textsAt } = office;
    const channel = discord.addChannel("inline");
    discord.setOverwrites(channel, { [discord.botId]: { deny: ["readHistory"] } });
    await discord.mention(ann, channel, "hi");
    await adapter.post(parcel((await heard("hi")).address, "Hello."));
    expect(textsAt({ channel })).toEqual(["Hello."]);
  });

  test("a deleted mention is answered in its thread if it has one, and else inline", async ({ office }) => {
    const { discord, adapter, ann, general, lobby, create, heard, parcel, textsAt } = office;
    const early = await discord.mention(ann, general, "early");
    const late = await discord.mention(ann, general, "late");
    await adapter.post(parcel((await heard("late")).address, "One."));
    discord.deleteMessage(lobby, early.thread);
    discord.deleteMessage(lobby, late.thread);
    await create().post(parcel((await heard("late")).address, "Two."));
    await adapter.post(parcel((await heard("early")).address, "Three."));
    expect([textsAt(late), textsAt(lobby)]).toEqual([["One.", "Two."], ["Three."]]);
  });

  test("an archived thread takes edits and posts, and a locked one ends the attempt", async ({ office }) => {
    const { discord, adapter, ann, general, parcel, textsAt } = office;
    const to = { platform: "discord", ...(await discord.startThread(ann, general, "hi")) };
    const id = await adapter.post(parcel(to, "Waiting."));
    discord.archive(to.thread);
    await adapter.edit(parcel(to, "Expired."), id);
    discord.archive(to.thread);
    await adapter.post(parcel(to, "Ask again."));
    expect(textsAt(to)).toEqual(["Expired.", "Ask again."]);
    discord.archive(to.thread, { locked: true });
    await expect(adapter.edit(parcel(to, "No."), id)).rejects.toMatchObject({ code: "undeliverable" });
  });

  test("typing makes the thread, and ends with its signal", async ({
    office: { discord, adapter, ann, general, heard },
  }) => {
    const spot = await discord.mention(ann, general, "hi");
    const done = new AbortController();
    discord.intercept = (route) => (route === TYPING ? { type: "server_error" } : undefined);
    const typing = adapter.showWorking((await heard("hi")).address, done.signal);
    await expect.poll(() => discord.calls(TYPING)).toBe(1);
    expect(discord.nameOf(spot.thread)).toBe("hi");
    done.abort();
    await expect(typing).resolves.toBeUndefined();
  });
});

describe("posting once", () => {
  test("a post whose reply is lost is one attempt, and another process does not double it", async ({
    office,
  }) => {
    const { discord, adapter, lobby, create, parcel, textsAt } = office;
    const answer = parcel(lobby, "Done.");
    discord.faults = firstTime(LOST);
    await expect(adapter.post(answer)).rejects.not.toBeInstanceOf(DeliveryError);
    expect(discord.calls(POST)).toBe(1);
    await create().post(answer);
    expect(textsAt(lobby)).toEqual(["Done."]);
    expect(discord.calls(EDIT)).toBe(0);
  });

  test("a post takes the place of a preview with its key", async ({ office }) => {
    const { adapter, lobby, create, parcel, textsAt } = office;
    const id = await adapter.preview(parcel(lobby, "Do", "k"), undefined);
    expect(await create().post(parcel(lobby, "Done.", "k"))).toBe(id);
    expect(textsAt(lobby)).toEqual(["Done."]);
  });

  test("find knows what any replica posted while it was connected, unless that is deleted", async ({
    office,
  }) => {
    const { discord, adapter, lobby, create, parcel } = office;
    const id = await create().post(parcel(lobby, "Done.", "k"));
    discord.expireNoncesAndTokens();
    await expect.poll(() => adapter.find(lobby, "k", Date.now() - 600_000)).toBe(id);
    await adapter.remove(lobby, id);
    expect(await adapter.find(lobby, "k", Date.now() - 600_000)).toBeUndefined();
  });

  test("after a long downtime, a post that did arrive is known by its content", async ({ office }) => {
    const { discord, adapter, lobby, connect, parcel, textsAt } = office;
    const since = Date.now();
    const id = await adapter.post(parcel(lobby, "Done.", "arrived"));
    await adapter.stop();
    skipAhead(600_000);
    discord.expireNoncesAndTokens();
    const restarted = await connect();
    const retry = async (key: string, text: string) =>
      (await restarted.find(lobby, key, since)) ?? restarted.post(parcel(lobby, text, key));

    expect(await retry("arrived", "Done.")).toBe(id);
    await retry("unsent", "Done.");
    await retry("other", "More.");
    expect(textsAt(lobby)).toEqual(["Done.", "Done.", "More."]);
  });

  test("a deleted message is reported gone, and its key can be posted anew", async ({ office }) => {
    const { discord, adapter, lobby, parcel, textsAt } = office;
    const id = await adapter.post(parcel(lobby, "Do", "k"));
    discord.deleteMessage(lobby, present(discord.messages(lobby)[0]).id);
    await expect(adapter.edit(parcel(lobby, "Done.", "k"), id)).rejects.toMatchObject({
      code: "message_gone",
    });
    await adapter.remove(lobby, id);
    await adapter.post(parcel(lobby, "Done.", "k"));
    await adapter.post(parcel(lobby, "Done.", "k"));
    expect(textsAt(lobby)).toEqual(["Done."]);
  });
});

describe("failures", () => {
  test("a deleted channel and a closed DM are undeliverable", async ({
    office: { discord, ann, lobby, send },
  }) => {
    discord.deleteChannel(lobby.channel);
    discord.closeDms(ann);
    for (const to of [lobby, { platform: "discord", ...discord.openDm(ann) }]) {
      await expect(send(to, card())).rejects.toMatchObject({ name: "DeliveryError", code: "undeliverable" });
    }
  });

  test("a short rate limit is waited out, and a long one is reported with its wait", async ({ office }) => {
    const { discord, adapter, lobby, parcel, textsAt } = office;
    discord.faults = firstTime({ type: "rate_limit", retryAfterSeconds: 0.05 });
    await adapter.post(parcel(lobby, "One."));
    discord.faults = firstTime({ type: "rate_limit", retryAfterSeconds: 120 });
    const error = await adapter.post(parcel(lobby, "Two.")).catch((reason) => reason);
    expect(error.code).toBe("rate_limited");
    expect(Math.round(error.retryAfterMs / 60_000)).toBe(2);
    expect(textsAt(lobby)).toEqual(["One."]);
  });

  test("sending goes on after stop", async ({ office: { adapter, lobby, parcel, textsAt } }) => {
    await adapter.stop();
    await adapter.edit(parcel(lobby, "Goodbye."), await adapter.post(parcel(lobby, "Bye.")));
    expect(textsAt(lobby)).toEqual(["Goodbye."]);
  });
});

describe("previews", () => {
  test("they are throttled edits of one message", async ({ office: { adapter, lobby, parcel, textsAt } }) => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const id = await adapter.preview(parcel(lobby, "One", "k"), undefined);
    expect(await adapter.preview(parcel(lobby, "One two", "k"), id)).toBeUndefined();
    vi.setSystemTime(Date.now() + 1500);
    expect(await adapter.preview(parcel(lobby, "One two three", "k"), id)).toBe(id);
    expect(textsAt(lobby)).toEqual(["One two three"]);
  });

  test("Streaming: rate limit: previews give way, and the final text arrives", async ({ office }) => {
    const { discord, adapter, lobby, parcel, textsAt } = office;
    const id = present(await adapter.preview(parcel(lobby, "One", "k"), undefined));
    discord.faults = firstTime({ type: "rate_limit", retryAfterSeconds: 120 });
    for (const text of ["One two", "One two three"]) {
      skipAhead(2000);
      expect(await adapter.preview(parcel(lobby, text, "k"), id)).toBeUndefined();
    }
    await expect(adapter.edit(parcel(lobby, "Final.", "k"), id)).rejects.toMatchObject({
      code: "rate_limited",
    });
    expect(discord.calls(EDIT)).toBe(1);
    skipAhead(120_000);
    await adapter.edit(parcel(lobby, "Final.", "k"), id);
    expect(textsAt(lobby)).toEqual(["Final."]);
  });

  test("they leave the last of each second's quota to final texts", async ({ office }) => {
    const { adapter, lobby, parcel } = office;
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2000 });
    for (let count = 0; count < 30; count += 1) await adapter.post(parcel(lobby, "Final."));
    expect(await adapter.preview(parcel(lobby, "One"), undefined)).toBeUndefined();
  });

  test("one that is slow or late does not land after the final text", async ({ office }) => {
    const { discord, adapter, lobby, parcel, textsAt } = office;
    const slow = gate();
    discord.intercept = firstTime(slow.opened);
    const id = adapter.preview(parcel(lobby, "One", "k"), undefined);
    await expect.poll(() => discord.calls(POST)).toBe(1);
    const final = adapter.post(parcel(lobby, "Final.", "k"));
    slow.open();
    expect(await final).toBe(await id);
    skipAhead(2000);
    expect(await adapter.preview(parcel(lobby, "One two", "k"), await id)).toBeUndefined();
    expect(textsAt(lobby)).toEqual(["Final."]);
  });

  test("a process that wakes from a freeze leaves another's final text alone", async ({ office }) => {
    const { adapter, lobby, create, parcel, textsAt } = office;
    const id = present(await adapter.preview(parcel(lobby, "One", "k"), undefined));
    skipAhead(6000);
    expect(await adapter.preview(parcel(lobby, "One two", "k"), id)).toBe(id);
    await create().edit(parcel(lobby, "Final.", "k"), id);
    skipAhead(6000);
    expect(await adapter.preview(parcel(lobby, "One two three", "k"), id)).toBeUndefined();

    const frozenBeforeItsFirst = create();
    await frozenBeforeItsFirst.preview(parcel(lobby, "One", "k"), undefined);
    skipAhead(2000);
    await frozenBeforeItsFirst.preview(parcel(lobby, "One two", "k"), id);
    expect(textsAt(lobby)).toEqual(["Final."]);
  });
});
