import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { defuse, settledPart } from "../../../src/adapters/slack/escape.js";
import { adapterFor, required, setUp } from "./harness.js";

// Throttling reads the date, so the tests move that on. Timers and sockets stay real.
let aheadMs = 0;
beforeEach(() => {
  const now = Date.now;
  aheadMs = 0;
  vi.spyOn(Date, "now").mockImplementation(() => now() + aheadMs);
});
afterEach(() => void vi.restoreAllMocks());

async function startPreview(text: string, { streams = true } = {}) {
  const world = await setUp();
  const { slack, adapter, parcel } = world;
  if (!streams) slack.disableStreaming();
  const to = await world.newThread();
  const id = required(await adapter.preview(parcel(to, text), undefined));
  const grow = (more: string) => {
    aheadMs += 4000;
    return adapter.preview(parcel(to, more), id);
  };
  const finish = async (final: string, by = adapter) => {
    await by.edit(parcel(to, final), id);
    expect(slack.messages(to)).toMatchObject([{ id, text: final, streaming: false }]);
    // A minute late is too late for a match by time, so this shows that the message carries its key.
    expect(await by.find(to, "k.0", Number(id) * 1000 + 60_000)).toBe(id);
  };
  return { ...world, to, id, grow, finish, shown: () => required(slack.messages(to)[0]) };
}

test("an answer streams, and one more call finishes it", async () => {
  const { slack, id, grow, finish, shown } = await startPreview("One");
  expect(await grow("One two")).toBe(id);
  expect(shown()).toMatchObject({ text: "One two", streaming: true });
  await finish("One two three");
  expect([slack.calls("chat.stopStream"), slack.calls("chat.update", "chat.postMessage")]).toEqual([1, 0]);
});

test("a DM streams too", async () => {
  const { slack, adapter, ana, heard, parcel } = await setUp();
  const { address } = await heard(slack.dm(ana, "hi"));
  await adapter.preview(parcel(address, "One"), undefined);
  expect(slack.messages({ channel: address.channel })).toMatchObject([{ text: "One", streaming: true }]);
});

test("previews that come too often are skipped", async () => {
  const { slack, adapter, to, id, parcel, grow } = await startPreview("One");
  vi.mocked(Date.now).mockReturnValue(Date.now() + 4000);
  expect(await grow("One two")).toBe(id);
  expect(await adapter.preview(parcel(to, "One two three"), id)).toBeUndefined();
  expect(slack.calls("chat.appendStream")).toBe(1);
});

test("where streams are refused, a post is edited, and the channel is not asked again", async () => {
  const { slack, adapter, newThread, parcel, grow, finish, shown } = await startPreview("One", {
    streams: false,
  });
  await grow("One two");
  expect(shown()).toMatchObject({ text: "One two", streaming: false });
  await finish("One two three");
  expect(await adapter.preview(parcel(await newThread(), "Next", "next.0"), undefined)).toBeDefined();
  expect(slack.calls("chat.startStream")).toBe(1);
});

test("final text that does not continue the stream replaces it", async () => {
  const { finish } = await startPreview("One two");
  await finish("Something else");
});

test("a preview that does not continue the stream goes on by edits", async () => {
  const { grow, finish, shown } = await startPreview("One two");
  await grow("Again");
  expect(shown().text).toBe("Again");
  await finish("Again, whole");
});

test.each([true, false])(
  "another process finishes an open stream (previewing first: %s)",
  async (previews) => {
    const { slack, to, id, parcel, finish } = await startPreview("One two");
    const successor = adapterFor(slack).adapter;
    if (previews) expect(await successor.preview(parcel(to, "Afresh"), id)).toBe(id);
    await finish("Afresh, whole", successor);
  },
);

test.each([true, false])("an expired stream is repaired (previewing first: %s)", async (previews) => {
  const { slack, to, grow, finish, shown } = await startPreview("One");
  slack.expireStreams(to);
  if (previews) {
    await grow("One two");
    await grow("One two three");
    expect(shown().text).toBe("One two three");
  }
  await finish("One two three four");
});

test("a stream that a person stopped grows no more, but takes its final text", async () => {
  const { slack, ana, to, grow, finish, shown } = await startPreview("One");
  await slack.pressStop(ana, to);
  expect([await grow("One two"), await grow("One two three")]).toEqual([undefined, undefined]);
  expect(shown().text).toBe("One");
  await finish("One (stopped)");
});

test("a stream that Slack finds too long is finished by an edit", async () => {
  const { slack, grow, finish } = await startPreview("One");
  slack.api.refusals.set("chat.appendStream", "msg_too_long");
  expect(await grow("One two")).toBeUndefined();
  await finish("One two three");
});

test("a lost reply to an append or a stop repeats no text", async () => {
  const { adapter, to, id, parcel, failOnce, grow, finish } = await startPreview("One");
  failOnce({ type: "lost_reply" });
  await expect(grow("One two")).rejects.toThrow();
  failOnce({ type: "lost_reply" });
  await expect(adapter.edit(parcel(to, "One two three"), id)).rejects.toThrow();
  await finish("One two three");
});

test("a stream whose start reply is lost is found, by this process or another", async () => {
  const { slack, adapter, newThread, parcel, failOnce } = await setUp();
  const to = await newThread();
  const since = Date.now();
  failOnce({ type: "lost_reply" });
  await expect(adapter.preview(parcel(to, "One"), undefined)).rejects.toThrow();
  const { id } = required(slack.messages(to)[0]);
  expect(await adapterFor(slack).adapter.find(to, "k.0", since)).toBe(id);
  aheadMs += 4000;
  expect(await adapter.preview(parcel(to, "One two"), undefined)).toBe(id);
  expect(slack.messages(to)).toMatchObject([{ text: "One two" }]);
});

test("an open stream is not taken for a later part, or for another answer", async () => {
  const { slack, adapter, to, id } = await startPreview("One");
  const restarted = adapterFor(slack).adapter;
  expect(await restarted.find(to, "k.1", 0)).toBeUndefined();
  expect(await restarted.find(to, "next.0", Number(id) * 1000 + 5000)).toBeUndefined();
  expect(await adapter.find(to, "next.0", 0)).toBeUndefined();
});

test("text that a stream already shows counts as shown, at no cost", async () => {
  const { slack, id, grow } = await startPreview("One two");
  expect([await grow("One two <"), await grow("One")]).toEqual([id, id]);
  expect(slack.calls("chat.appendStream", "chat.update")).toBe(0);
});

test("a preview in a deleted message says so", async () => {
  const { slack, to, id, grow } = await startPreview("One");
  slack.deleteMessage(to.channel, id);
  await expect(grow("One two")).rejects.toMatchObject({ code: "message_gone" });
});

test("text that arrives a character at a time pings no channel, and never takes anything back", async () => {
  const text = "Hi <!channel> @here <!subteam^S1|@x> a@here.com <@U1> 😀 `x` done";
  const { slack, grow, finish, shown } = await startPreview("H");
  for (let length = 2; length < text.length; length++) {
    await grow(text.slice(0, length));
    expect(defuse(text).startsWith(settledPart(defuse(text.slice(0, length))))).toBe(true);
  }
  await finish(text);
  expect([shown().pings, slack.calls("chat.update")]).toEqual([["U1"], 0]);
});

test.each([true, false])(
  "Splitting: streamed overflow: a long answer goes on in new messages (streams: %s)",
  async (streams) => {
    const { slack, adapter, newThread } = await setUp();
    if (!streams) slack.disableStreaming();
    const to = await newThread();
    const lines = Array.from({ length: 2000 }, (_, index) => `line ${index};`);
    const parcels = (count: number, end = "") =>
      adapter
        .render({ kind: "text", markdown: `\`\`\`js\n${lines.slice(0, count).join("\n")}${end}` })
        .map((part, index) => ({ to, key: `k.${index}`, part }));
    const ids: (string | undefined)[] = [];
    for (let count = 200; count <= lines.length; count += 200) {
      aheadMs += 5000;
      for (const [index, parcel] of parcels(count).entries()) {
        ids[index] = (await adapter.preview(parcel, ids[index])) ?? ids[index];
      }
    }
    expect(slack.messages(to)).toMatchObject([
      { streaming: streams },
      { text: expect.stringContaining("line 1999;") },
    ]);
    for (const [index, parcel] of parcels(lines.length, "\n```").entries()) {
      await adapter.edit(parcel, required(ids[index]));
    }
    expect(slack.messages(to).flatMap(({ text }) => text.split("\n").slice(1, -1))).toEqual(lines);
  },
);

test("Streaming: rate limit: previews are dropped for the wait, and the final text follows it", async () => {
  const { slack, adapter, to, id, parcel, failOnce, grow, finish } = await startPreview("One", {
    streams: false,
  });
  failOnce({ type: "rate_limit", retryAfterSeconds: 120 });
  expect([await grow("One two"), await grow("One two three")]).toEqual([undefined, undefined]);
  const refusal = await adapter.edit(parcel(to, "Final"), id).catch((error) => error);
  expect([refusal.code, slack.calls("chat.update")]).toEqual(["rate_limited", 1]);
  aheadMs += refusal.retryAfterMs;
  await finish("Final");
});

test("of 100 slow answers in a minute, some get previews and no final text has to wait", async () => {
  const { slack, adapter, intake, ana, parcel, settled } = await setUp({ enforceRates: true });
  for (let index = 0; index < 100; index++) await slack.mention(ana, slack.addChannel(`c${index}`), "go");
  await settled();
  const answers = intake.messages.map(({ address: to }, index) => ({ to, key: `k${index}.0` }));
  const ids = new Map<string, string>();
  for (let words = 1; words <= 10; words++) {
    await Promise.all(
      answers.map(async ({ to, key }) => {
        const id = await adapter.preview(parcel(to, "word ".repeat(words), key), ids.get(key));
        if (id) ids.set(key, id);
      }),
    );
    aheadMs += 4000;
  }
  await Promise.all(
    answers.map(({ to, key }) => {
      const [final, id] = [parcel(to, "word ".repeat(11), key), ids.get(key)];
      return id ? adapter.edit(final, id) : adapter.post(final);
    }),
  );
  expect(slack.api.rateLimited).toEqual([]);
  expect([slack.calls("chat.startStream"), ids.size]).toEqual([18, 48]);
  for (const { to } of answers) {
    expect(slack.messages(to)).toMatchObject([{ text: "word ".repeat(11), streaming: false }]);
  }
});

test.each([
  ["that Slack will not take as Markdown", `Sales:\n\n| day |\n|---|\n${"| 1 |\n".repeat(120)}| last |`],
  ["that is only a table", "| day |\n|---|\n| last |"],
  ["that is only a heading", "# last"],
])("a final text %s still replaces its preview", async (_kind, final) => {
  const { slack, adapter, to, id, parcel } = await startPreview("Let me see.");
  await adapter.edit(parcel(to, final), id);
  expect(slack.messages(to)).toMatchObject([{ id, text: expect.stringContaining("last") }]);
});
