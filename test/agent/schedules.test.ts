import { expect, it } from "vitest";
import { advance } from "../../src/agent/runtime/advance.js";
import { newConversation } from "../../src/agent/runtime/conversation.js";
import type { Input } from "../../src/agent/runtime/inputs.js";
import type { Schedule } from "../../src/agent/schedules/state.js";
import { parseSettings } from "../../src/config/settings.js";

const DAY_MS = 86_400_000;
const address = { platform: "slack", channel: "C1", thread: "1.0" };

/** A channel's clock with one daily schedule, which first fires on day 0. */
function clock(kind: Schedule["kind"]) {
  const schedule: Schedule = {
    id: "s1aaaa",
    kind,
    text: "stretch",
    cron: "0 0 * * *",
    timeZone: "UTC",
    nextAt: 0,
    callId: "c",
    creator: { id: "U1", name: "Alice" },
    place: { ...address, workspace: "T1", direct: false },
    address,
  };
  const world = {
    conversationId: "c",
    settings: parseSettings(""),
    tools: { traits: () => undefined },
    hasModel: true,
  };
  let conversation = { ...newConversation(), schedules: [schedule] };
  const apply = (day: number, ...inputs: Input[]) => {
    ({ conversation } = advance(conversation, inputs, { ...world, now: day * DAY_MS }));
    return conversation;
  };
  const refuse = (day: number) => {
    for (let { outbox } = apply(day); outbox[0]; { outbox } = conversation) {
      apply(day, { type: "delivery_failed", key: outbox[0].key });
    }
    return conversation;
  };
  const deliver = (day: number) => {
    const { key } = apply(day).outbox[0] ?? expect.fail("It did not fire.");
    apply(
      day,
      { type: "delivered", key, version: 0, ids: ["m"], postedAt: 0 },
      { type: "fired", firingKey: key },
    );
  };
  return { apply, refuse, deliver };
}

it.each(["reminder", "task"] as const)("a %s does not fire again while its message waits", (kind) => {
  const { apply, deliver } = clock(kind);
  expect([0, 1, 2].map((day) => apply(day).outbox.length)).toEqual([1, 1, 1]);
  deliver(2);
  expect([2, 3].map((day) => apply(day).outbox.length)).toEqual([0, 1]);
});

it.each(["reminder", "task"] as const)("a %s ends after 30 days in which nothing could be posted", (kind) => {
  const { refuse, deliver } = clock(kind);
  refuse(0);
  deliver(20);
  expect([21, 51, 52].map((day) => refuse(day).schedules.length)).toEqual([1, 1, 0]);
});
