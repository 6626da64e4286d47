import type { Content } from "../../ports/content.js";
import type { Address } from "../../ports/events.js";
import { idForEvent } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedEvent } from "../runtime/events.js";
import type { Turn } from "../turn/state.js";
import type { OutboxMessage } from "./state.js";

export const notice = (markdown: string): Content => ({ kind: "notice", markdown });

export function findInOutbox(change: Change, key: string): OutboxMessage | undefined {
  return change.conversation.outbox.find((message) => message.key === key);
}

export function newKey(turn: Turn, stem = turn.id): string {
  turn.used.keys += 1;
  return `${stem}.${turn.used.keys}`;
}

type SendOptions = Partial<
  Pick<OutboxMessage, "keep" | "onlyFor" | "status" | "previewed" | "publicAddress" | "file">
>;

/** Sends the content under this key: as a new message, or in place of what the key showed before. */
export function send(
  change: Change,
  key: string,
  to: Address,
  content: Content | undefined,
  options: SendOptions = {},
): void {
  if (revise(change, key, content, options)) return;
  const message: OutboxMessage = {
    key,
    to,
    content,
    status: "unsent",
    version: 0,
    keep: false,
    ids: [],
    finishedParts: 0,
    unsure: false,
    createdAt: change.now,
    failures: 0,
    ...options,
  };
  change.conversation.outbox.push(message);
  change.events.push({ type: "outgoing", message });
}

/** Changes a message if it is there. With no content, its messages are deleted. */
export function revise(
  change: Change,
  key: string,
  content: Content | undefined,
  { keep = false }: SendOptions = {},
): boolean {
  const message = findInOutbox(change, key);
  if (!message) return false;
  const wasSent = message.status === "sent" || message.status === "changed";
  message.content = content;
  message.keep = keep;
  message.status = wasSent ? "changed" : "unsent";
  message.version += 1;
  message.finishedParts = 0;
  change.events.push({ type: "outgoing", message });
  return true;
}

export function tell(change: Change, turn: Turn, markdown: string): void {
  send(change, newKey(turn), turn.address, notice(markdown));
}

/** Responds to an event that starts no turn. */
export function respond(change: Change, event: ResolvedEvent, markdown: string): void {
  send(change, idForEvent(change.conversationId, event.key), event.address, notice(markdown));
}

/** Says for all to see why an event has no effect. */
export function decline(change: Change, event: ResolvedEvent, markdown: string, code = "refused"): void {
  respond(change, event, markdown);
  change.events.push({ type: "refused", event, code, markdown });
}

/** Says so to its sender alone. */
export function whisper(
  change: Change,
  event: ResolvedEvent,
  markdown: string,
  code = event.refusalCode ?? "refused",
): void {
  const key = idForEvent(change.conversationId, event.key);
  if (change.conversation.outbox.length < LIMITS.outboxDepth) {
    send(change, key, event.address, notice(markdown), { onlyFor: event.person.id });
  }
  change.events.push({ type: "refused", event, code, markdown });
}

/** For a message that was kept and will not change after all. */
export function release(change: Change, key: string): void {
  const message = findInOutbox(change, key);
  if (message) message.keep = false;
  if (message?.status === "sent") discard(change, message);
}

export function discard({ conversation }: Change, message: OutboxMessage): void {
  conversation.outbox = conversation.outbox.filter((other) => other !== message);
}
