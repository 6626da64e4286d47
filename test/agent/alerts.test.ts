import { expect, it, vi } from "vitest";
import { admitAppPost } from "../../src/agent/alerts/listen.js";
import { finishForward, takeAlert } from "../../src/agent/alerts/transitions.js";
import { advance } from "../../src/agent/runtime/advance.js";
import { newConversation } from "../../src/agent/runtime/conversation.js";
import { parseSettings } from "../../src/config/settings.js";

const HOUR = 3_600_000;

/** Plays a group's alerts, each forwarded before the next. Says what became of each. */
function play(...alerts: [hour: number, state: "firing" | "resolved"][]) {
  const change = { conversationId: "group", conversation: newConversation(), events: [], now: 0 };
  return alerts.map(([hour, state], index) => {
    const source = { id: "ci", name: "ci", app: true };
    const alert = {
      key: String(index),
      at: hour * HOUR,
      source,
      title: "Build",
      isResolved: state === "resolved",
    };
    takeAlert(change, { type: "alert", alert });
    const isForwarded = change.conversation.alerts.waiting.splice(0).length > 0;
    if (!isForwarded) return "dropped";
    return change.conversation.outbox.splice(0).length > 0 ? "new thread" : "same thread";
  });
}

it("says once that an alert is resolved, and never of one that did not fire", () => {
  expect(play([1, "resolved"], [2, "firing"], [3, "resolved"], [4, "resolved"])).toEqual([
    "dropped",
    "new thread",
    "same thread",
    "dropped",
  ]);
});

it("keeps a flapping alert in its thread, and begins another after a quiet day", () => {
  expect(play([1, "firing"], [2, "resolved"], [20, "firing"], [50, "resolved"], [51, "firing"])).toEqual([
    "new thread",
    "same thread",
    "same thread",
    "same thread",
    "new thread",
  ]);
});

it("drops an alert that arrives after its own end", () => {
  expect(play([2, "resolved"], [1, "firing"])).toEqual(["dropped", "dropped"]);
});

it("withdraws only its own group's request where several share a conversation", () => {
  const person = { id: "ci", name: "ci", app: true, groups: [] };
  const address = { platform: "discord", channel: "1" };
  const place = { ...address, workspace: "2", direct: false };
  const alert = (groupId: string, isResolved = false) => ({
    type: "message",
    key: `${groupId} ${isResolved}`,
    at: 0,
    receivedAt: 0,
    person,
    place,
    address,
    text: groupId,
    mentions: [],
    alert: { groupId, isResolved },
  });
  const world = {
    conversationId: "c",
    now: 0,
    settings: parseSettings(""),
    tools: { traits() {} },
    hasModel: true,
  };
  const { conversation } = advance(
    newConversation(),
    [alert("disk"), alert("cpu"), alert("disk", true)],
    world,
  );
  expect(conversation.turns.map(({ text }) => text)).toEqual(["cpu"]);
});

it("keeps an alert firing when the end of the one before comes late", () => {
  expect(play([1, "firing"], [3, "firing"], [2, "resolved"])).toEqual([
    "new thread",
    "same thread",
    "dropped",
  ]);
});

it.each([
  ["Disk: unresolved", false],
  ["[RESOLVED] Disk", true],
])("takes %j for a resolution: %s", async (text, isResolved) => {
  const settings = parseSettings("channels: {ops: {listen: {app: Grafana, key: Disk, resolved: resolved}}}");
  const place = {
    platform: "slack",
    workspace: "T",
    channel: "C012AB3CD",
    channelName: "ops",
    direct: false,
  };
  const post = vi.fn();
  const message = {
    key: "1",
    at: 1,
    text,
    place,
    address: place,
    person: { id: "A1", name: "Grafana", app: true },
  };
  await admitAppPost(message, { settings, post, store: { count: async () => ({ total: 1 }) } });
  expect(post.mock.calls[0][2].alert.isResolved).toBe(isResolved);
});

it("begins a new thread when the old one has been deleted", () => {
  const alert = { key: "2", at: 1, source: { id: "ci", name: "ci" }, title: "Build", isResolved: false };
  const conversation = { ...newConversation(), alerts: { waiting: [alert], firstKey: "1", thread: {} } };
  finishForward({ conversationId: "group", conversation, events: [], now: 1 }, { key: "2", isDeleted: true });
  expect(conversation.alerts).toMatchObject({
    waiting: [alert],
    thread: undefined,
    headingKey: conversation.outbox[0].key,
  });
});
