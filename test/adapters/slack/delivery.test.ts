import { expect, test } from "vitest";
import { DeliveryError } from "../../../src/ports/adapter.js";
import type { Checklist, TextFile } from "../../../src/ports/content.js";
import { adapterFor, required, setUp } from "./harness.js";

test.each(["thread", "channel"])(
  "a post to a %s whose reply is lost is sent once, and found",
  async (kind) => {
    const { slack, adapter, channel, newThread, parcel, failOnce } = await setUp();
    const to = kind === "thread" ? await newThread() : { platform: "slack", channel };
    const since = Date.now();
    await adapter.post(parcel(to, "earlier", "k.0"));
    failOnce({ type: "lost_reply" });
    await expect(adapter.post(parcel(to, "answer", "k.1"))).rejects.not.toBeInstanceOf(DeliveryError);
    const restarted = adapterFor(slack).adapter;
    const id = await restarted.find(to, "k.1", since);
    expect(slack.messages(to)).toMatchObject([{ text: "earlier" }, { id, text: "answer" }]);
    expect(await restarted.find(to, "k.2", since)).toBeUndefined();
  },
);

test("of two posts with one key, a search keeps the first", async () => {
  const { slack, adapter, newThread, parcel, failOnce } = await setUp();
  const to = await newThread();
  const since = Date.now();
  const id = await adapter.post(parcel(to, "answer", "k.0"));
  failOnce({ type: "lost_reply" });
  await expect(adapter.post(parcel(to, "late", "k.0"))).rejects.toThrow();
  expect(await adapter.find(to, "k.0", since)).toBe(id);
  expect(slack.messages(to)).toMatchObject([{ id, text: "answer" }]);
});

test("a server error is one attempt with an unknown outcome", async () => {
  const { slack, adapter, newThread, parcel, failOnce } = await setUp();
  const sent = parcel(await newThread(), "answer");
  failOnce({ type: "server_error" });
  await expect(adapter.post(sent)).rejects.not.toBeInstanceOf(DeliveryError);
  slack.api.refusals.set("chat.postMessage", "internal_error");
  await expect(adapter.post(sent)).rejects.not.toBeInstanceOf(DeliveryError);
  expect(slack.calls("chat.postMessage")).toBe(2);
});

test("a 429 holds back posts to that channel, and nothing else", async () => {
  const { slack, adapter, newThread, parcel, failOnce } = await setUp();
  const limited = parcel(await newThread(), "answer");
  const other = await newThread(slack.addChannel("other"));
  failOnce({ type: "rate_limit", retryAfterSeconds: 120 });
  await expect(adapter.post(limited)).rejects.toMatchObject({ code: "rate_limited", retryAfterMs: 120_000 });
  await expect(adapter.post(limited)).rejects.toMatchObject({ code: "rate_limited" });
  await adapter.post(parcel(other, "elsewhere"));
  expect(slack.messages(other)).toHaveLength(1);
  expect(slack.calls("chat.postMessage")).toBe(2);
});

test("a deleted message and a deleted channel are told apart", async () => {
  const { slack, adapter, channel, newThread, parcel } = await setUp();
  const sent = parcel(await newThread(), "answer");
  const id = await adapter.post(sent);
  await adapter.remove(sent.to, id);
  await adapter.remove(sent.to, id);
  expect(slack.messages(sent.to)).toEqual([]);
  await expect(adapter.edit(sent, id)).rejects.toMatchObject({ code: "message_gone" });
  slack.deleteChannel(channel);
  await expect(adapter.post(sent)).rejects.toMatchObject({ code: "undeliverable" });
  await expect(adapter.find(sent.to, sent.key, 0)).rejects.toMatchObject({ code: "undeliverable" });
});

test("a whisper is seen by its person alone, even under a message that has no replies", async () => {
  const { slack, adapter, ana, heard, newThread } = await setUp();
  const to = await newThread();
  await adapter.whisper(to, ana, "Slow down.", "k.0");
  const reply = await heard(slack.say(ana, to, "sorry"));
  await adapter.whisper(reply.address, ana, "Not yours.", "k.1");
  expect(slack.whispers(ana)).toEqual(["Slow down.", "Not yours."]);
  expect(slack.messages(to)).toEqual([]);
});

test("the working status outlasts a finished stream, and ends with the last worker", async () => {
  const { slack, adapter, newThread, parcel } = await setUp();
  const to = await newThread();
  const [first, second] = [new AbortController(), new AbortController()];
  const shown = [first, second].map(({ signal }) => adapter.showWorking(to, signal));
  await expect.poll(() => slack.calls("agents.sessions.setStatus")).toBe(2);
  const sent = parcel(to, "Let me look.");
  await adapter.edit(sent, `${await adapter.preview(sent, undefined)}`);
  first.abort();
  await shown[0];
  await expect.poll(() => slack.status(to)).toBe("processing");
  second.abort();
  await shown[1];
  expect(slack.status(to)).toBe("active");
});

test("Stop leaves the status, and so the button, while the work goes on", async () => {
  const { slack, adapter, newThread } = await setUp();
  const to = await newThread();
  const work = new AbortController();
  const shown = adapter.showWorking(to, work.signal);
  await expect.poll(() => slack.status(to)).toBe("processing");
  await slack.pressStop(slack.addPerson("Bystander"), to);
  await expect.poll(() => slack.calls("agents.sessions.setStatus")).toBe(2);
  expect(slack.status(to)).toBe("processing");
  work.abort();
  await shown;
  expect(slack.status(to)).toBe("active");
});

test("a status that could not be cleared is cleared later", async () => {
  const { slack, adapter, newThread } = await setUp();
  const to = await newThread();
  const work = new AbortController();
  const shown = adapter.showWorking(to, work.signal);
  await expect.poll(() => slack.status(to)).toBe("processing");
  slack.api.refusals.set("agents.sessions.setStatus", "internal_error");
  work.abort();
  await shown;
  slack.api.refusals.clear();
  await expect.poll(() => slack.status(to)).toBe("active");
});

test("quick work sets no status, and a workspace without the feature is asked once", async () => {
  const { slack, adapter, logs, newThread } = await setUp();
  const to = await newThread();
  await adapter.showWorking(to, AbortSignal.abort());
  expect(slack.calls("agents.sessions.setStatus")).toBe(0);
  slack.api.refusals.set("agents.sessions.setStatus", "feature_disabled");
  const work = new AbortController();
  const shown = adapter.showWorking(to, work.signal);
  await expect.poll(() => slack.calls("agents.sessions.setStatus")).toBe(1);
  work.abort();
  await shown;
  expect([slack.calls("agents.sessions.setStatus"), logs]).toEqual([1, []]);
});

const STATUSES = ["pending", "running", "waiting", "done", "failed", "skipped"] as const;

test("a checklist is one message, edited live, in which only a failed step looks failed", async () => {
  const { slack, adapter, newThread, parcel } = await setUp();
  const to = await newThread();
  const steps = STATUSES.map((status, index) => ({ title: `<!here> & @channel *${index}*`, status }));
  const plan: Checklist = {
    kind: "plan",
    title: "Book <!channel>",
    steps: steps.map((step) => ({ ...step, id: "same" })),
    markdown: "Ended.",
  };
  const begun: Checklist = {
    ...plan,
    steps: [{ id: "a", title: "Two\nlines", status: "running" }],
    markdown: "",
  };
  const id = await adapter.post(parcel(to, begun));
  expect(slack.messages(to)).toMatchObject([{ steps: [{ title: "Two lines", status: "running" }] }]);
  await adapter.edit(parcel(to, plan), id);
  expect(slack.messages(to)).toMatchObject([{ id, steps, pings: [] }]);
  const lines = [/^Book/, ...STATUSES.map((status) => new RegExp(status)), /^Ended/];
  expect(slack.messages(to)[0]?.text.split("\n")).toEqual(lines.map((line) => expect.stringMatching(line)));
  expect([slack.calls("chat.postMessage"), slack.calls("chat.update")]).toEqual([1, 1]);
  expect(slack.messages(to)[0]?.text.match(/❌.*/g)).toEqual([expect.stringContaining("(failed)")]);
});

test("a plain notice is small grey text, and can take the place of any other message", async () => {
  const { slack, adapter, ana, newThread, parcel } = await setUp();
  const to = await newThread();
  const notice = (markdown: string, notify?: string[]) => parcel(to, { kind: "notice", markdown, notify });
  const timeline = `- \`order_status\` ×2: done\n- \`a<b\` for <@${ana}> & @here: under way…`;
  const others = ["**Bold**", "See https://example.com", "a\\_b", "<!channel>", "x".repeat(2000)];
  const looks = [notice(timeline), notice("Look.", [ana]), ...others.map((text) => notice(text))];
  expect(looks.map(({ part }) => part.blocks[0]?.type)).toEqual(["context", ...Array(6).fill("markdown")]);
  await adapter.post(notice(timeline));
  await adapter.edit(notice("Stopped."), await adapter.post(parcel(to, "Half an ans")));
  expect(slack.messages(to)).toMatchObject([{ text: timeline, pings: [ana] }, { text: "Stopped." }]);
});

const report: TextFile = {
  kind: "file",
  name: "report.csv",
  text: "\ufeffcafé,<b>\r\n",
  markdown: "For <!here>",
};

test("a file is uploaded unchanged; one whose reply is lost is found by its key, and can be taken back", async () => {
  const { slack, adapter, newThread, parcel, failOnce } = await setUp();
  const to = await newThread();
  const since = Date.now();
  const first = await adapter.post(parcel(to, report, "a.0"));
  failOnce({ type: "lost_reply" });
  await expect(adapter.post(parcel(to, report, "b.0"))).rejects.not.toBeInstanceOf(DeliveryError);
  const restarted = adapterFor(slack).adapter;
  const second = required(await restarted.find(to, "b.0", since));
  await restarted.edit(parcel(to, report, "b.0"), second);
  const seen = { text: "For <!here>", pings: [], files: [{ name: report.name, text: report.text }] };
  expect(slack.messages(to)).toMatchObject([seen, seen]);
  await restarted.remove(to, second);
  await restarted.remove(to, second);
  expect(slack.messages(to)).toHaveLength(1);
  const found = await Promise.all(["a.0", "b.0"].map((key) => restarted.find(to, key, since)));
  expect(found).toEqual([first, undefined]);
});

test("a file that is empty, or that Slack refuses, is named with the reason", async () => {
  const { slack, adapter, channel, parcel } = await setUp();
  const to = { platform: "slack", channel };
  await adapter.post(parcel(to, { ...report, text: "" }));
  slack.scopes.delete("files:write");
  await adapter.post(parcel(to, report));
  expect(slack.messages(to)).toMatchObject([
    { text: expect.stringContaining("`report.csv` is empty"), files: [] },
    { text: expect.stringMatching(/report\.csv.*files:write/), files: [] },
  ]);
});

test("prose notifies its people and groups once", async () => {
  const { ana, oncall, newThread, postAll } = await setUp();
  const notify = [ana, oncall, "123456789012345678"];
  const long = await postAll(await newThread(), { kind: "text", markdown: "word ".repeat(3000), notify });
  expect(long.map(({ pings }) => pings)).toEqual([[], [ana, oncall]]);
});

test.each(["channel", "thread", "DM"])("a %s with no hints takes a preview and its answer", async (kind) => {
  const { slack, adapter, ana, channel, parcel } = await setUp();
  const thread = kind === "thread" ? await slack.startThread(ana, channel, "lunch?") : { channel };
  const to = { platform: "slack", ...(kind === "DM" ? await slack.dm(ana, "hi") : thread) };
  const id = required(await adapter.preview(parcel(to, "One"), undefined));
  await adapter.edit(parcel(to, "One two"), id);
  await adapter.whisper(to, ana, "Psst.", "k.1");
  expect(slack.messages(to)).toMatchObject([{ id, text: "One two", streaming: false }]);
  expect(slack.whispers(ana)).toEqual(["Psst."]);
});

test("without the agent feature, no working status is asked for", async () => {
  const { slack, adapter, newThread, parcel } = await setUp();
  slack.scopes.delete("assistant:write");
  const to = await newThread();
  await adapter.post(parcel(to, "hello"));
  const work = new AbortController();
  const shown = adapter.showWorking(to, work.signal);
  work.abort();
  await shown;
  expect(slack.calls("agents.sessions.setStatus")).toBe(0);
});
