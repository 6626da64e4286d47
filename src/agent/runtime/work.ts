import type { Alert } from "../../ports/alerts.js";
import type { Address } from "../../ports/events.js";
import { nextInReview, runnableCalls } from "../calls/order.js";
import type { Call } from "../calls/state.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Release } from "../intents/state.js";
import type { Firing } from "../schedules/state.js";
import { type Turn, threadOf } from "../turn/state.js";
import type { Conversation } from "./conversation.js";

/**
 * Something that a worker should be doing. Work is derived from the state and never stored, so a
 * new worker finds the same work, and work that the state no longer asks for is aborted.
 */
export type Work = { id: string; lane: string } & (
  | { type: "model" | "command"; turn: Turn }
  | { type: "call" | "review"; turn: Turn; call: Call }
  | { type: "release"; release: Release }
  | { type: "deliver" | "preview"; message: OutboxMessage }
  | { type: "fire"; firing: Firing; announcement: OutboxMessage }
  | { type: "forward"; alert: Alert }
  | { type: "show_working"; address: Address }
);

export function pendingWork(conversation: Conversation, now: number): Work[] {
  const { turns, outbox, firings, releases = [] } = conversation;
  const fires = firings.flatMap((firing): Work[] => {
    const announcement = outbox.find(({ key, status }) => key === firing.key && status === "sent");
    return announcement ? [{ type: "fire", ...alone(`fire:${firing.key}`), firing, announcement }] : [];
  });
  // In its call's lane, so that no claim lands after it. Nor is any claim counted that is about to be given back.
  const givingBack = releases.map(
    (release): Work => ({
      type: "release",
      id: `${release.callId}:${release.keys}`,
      lane: release.callId,
      release,
    }),
  );
  const mayGo = ({ type }: Work): boolean => type !== "review" || releases.length === 0;
  return [
    ...givingBack,
    ...turns.flatMap(turnWork).filter(mayGo),
    ...outboxWork(outbox, now),
    ...fires,
    ...alertWork(conversation),
  ];
}

function alertWork({ alerts, outbox }: Conversation): Work[] {
  const [alert] = alerts?.waiting ?? [];
  const hasThread =
    alerts?.thread || outbox.some(({ key, status }) => key === alerts?.headingKey && status === "sent");
  return alert && hasThread ? [{ type: "forward", id: alert.key, lane: "alerts", alert }] : [];
}

/** The next time at which the passing of time alone changes something. */
export function nextTimer(conversation: Conversation, now: number): number | undefined {
  const times = [
    ...conversation.schedules.map((schedule) => schedule.nextAt),
    ...[...(conversation.undoOffers ?? []), ...(conversation.shareOffers ?? [])].map(
      (offer) => offer.expiresAt,
    ),
    ...conversation.outbox.map((message) => message.retryAt),
    ...conversation.turns.flatMap((turn) =>
      turn.calls.flatMap(({ interaction }) => [interaction?.expiresAt, interaction?.remindAt]),
    ),
  ].filter((time): time is number => time !== undefined && time > now);
  return times.length > 0 ? Math.min(...times) : undefined;
}

function addressKey({ platform, channel, thread }: Address): string {
  return `${platform}:${channel}:${thread ?? ""}`;
}

function turnWork(turn: Turn): Work[] {
  if (!turn.begun) return [];
  // It waits for an answer, but a call that asked while running must go on.
  if (turn.state !== "running") return runnableCalls(turn).map((call) => workOn("call", turn, call));
  const working: Work = {
    type: "show_working",
    ...alone(addressKey(threadOf(turn))),
    address: threadOf(turn),
  };
  if (turn.calls.length === 0) {
    const type = turn.command ? "command" : "model";
    return [{ type, ...alone(`${turn.id}:${turn.used.steps}`), turn }, working];
  }
  const inReview = nextInReview(turn);
  return [
    ...runnableCalls(turn).map((call) => workOn("call", turn, call)),
    ...(inReview ? [workOn("review", turn, inReview)] : []),
    working,
  ];
}

function workOn(type: "call" | "review", turn: Turn, call: Call): Work {
  return { type, id: `${call.id}:${call.round}:${type}`, lane: call.id, turn, call };
}

/** New messages to one address go out in order. Edits and whispers wait for nothing. */
function outboxWork(outbox: OutboxMessage[], now: number): Work[] {
  const work: Work[] = [];
  const held = new Set<string>();
  for (const message of outbox) {
    const { key, status, version, retryAt = now } = message;
    const address = addressKey(message.to);
    const inLine = status !== "changed" && message.onlyFor === undefined;
    if (status === "sent" || (inLine && held.has(address))) continue;
    if (inLine && status === "unsent") held.add(address);
    if (retryAt > now) continue;
    // One lane for both, so that a late preview cannot overwrite the final text.
    const type = status === "draft" ? "preview" : "deliver";
    work.push({ type, id: `${key}:${version}:${message.failures}`, lane: key, message });
  }
  return work;
}

function alone(id: string): { id: string; lane: string } {
  return { id, lane: id };
}
