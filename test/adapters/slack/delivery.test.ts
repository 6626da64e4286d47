import { expect, test } from "vitest";
import { DeliveryError } from "../../../src/agent/ports/adapter.js";
import { adapterFor, setUp } from "./harness.js";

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
