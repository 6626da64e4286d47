import { expect, it } from "vitest";
import { takeAlert } from "../../src/agent/alerts/transitions.js";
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
