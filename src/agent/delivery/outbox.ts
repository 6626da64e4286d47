import type { Heard } from "../runtime/events.js";
import { idForEvent } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Content } from "../../ports/content.js";
import type { Address } from "../../ports/events.js";
import type { Letter, Turn } from "../runtime/conversation.js";
import type { Change } from "../runtime/change.js";

export const notice = (markdown: string): Content => ({ kind: "notice", markdown });

export function findLetter(change: Change, key: string): Letter | undefined {
  return change.conversation.outbox.find((letter) => letter.key === key);
}

export function newKey(turn: Turn): string {
  turn.used.keys += 1;
  return `${turn.id}.${turn.used.keys}`;
}

type LetterOptions = Partial<Pick<Letter, "keep" | "onlyFor" | "status" | "previewed">>;

/** Sends the content under this key: as a new message, or in place of what the key showed before. */
export function send(
  change: Change,
  key: string,
  to: Address,
  content: Content | undefined,
  options: LetterOptions = {},
): void {
  if (revise(change, key, content, options)) return;
  const letter: Letter = {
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
  change.conversation.outbox.push(letter);
  change.happenings.push({ type: "letter", letter });
}

/** Changes a letter if it is there. With no content, its messages are deleted. */
export function revise(
  change: Change,
  key: string,
  content: Content | undefined,
  { keep = false }: LetterOptions = {},
): boolean {
  const letter = findLetter(change, key);
  if (!letter) return false;
  const wasSent = letter.status === "sent" || letter.status === "changed";
  letter.content = content;
  letter.keep = keep;
  letter.status = wasSent ? "changed" : "unsent";
  letter.version += 1;
  letter.finishedParts = 0;
  change.happenings.push({ type: "letter", letter });
  return true;
}

export function tell(change: Change, turn: Turn, markdown: string): void {
  send(change, newKey(turn), turn.address, notice(markdown));
}

/** Responds to an event that starts no turn. */
export function respond(change: Change, event: Heard, markdown: string): void {
  send(change, idForEvent(change.conversationId, event.key), event.address, notice(markdown));
}

/** Says for all to see why an event has no effect. */
export function decline(change: Change, event: Heard, markdown: string, code = "refused"): void {
  respond(change, event, markdown);
  change.happenings.push({ type: "refused", event, code, markdown });
}

/** Says so to its sender alone. */
export function whisper(
  change: Change,
  event: Heard,
  markdown: string,
  code = event.refusalCode ?? "refused",
): void {
  const key = idForEvent(change.conversationId, event.key);
  if (change.conversation.outbox.length < LIMITS.outboxDepth) {
    send(change, key, event.address, notice(markdown), { onlyFor: event.person.id });
  }
  change.happenings.push({ type: "refused", event, code, markdown });
}
