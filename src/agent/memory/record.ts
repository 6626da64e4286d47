import type { ModelMessage } from "../../ports/model.js";
import { clip } from "../../util/text.js";
import { code, day } from "../../util/wording.js";
import { maskSecrets } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { exchangeJournal, historyJournal } from "../ids.js";
import type { Change } from "../runtime/change.js";
import { type Ending, type Turn, withoutAsides } from "../turn/state.js";
import type { Memory } from "./entries.js";
import { actionsNote, nameAndId, quote } from "./quote.js";

/** Channel memory is a reminder for other threads, so it keeps the start of each text. */
const EXCERPT_LENGTH = 600;

type Body = Partial<Pick<Memory, "at" | "factIds">> &
  ({ kind: "turn"; messages: ModelMessage[] } | { kind: "note"; text: string });

export function recordNote(change: Change, id: string, text: string): void {
  append(change, historyJournal(change.conversationId), id, { kind: "note", text });
}

/** Other threads learn of a write at once, even if its turn goes on to wait for a day. */
export function recordAction(change: Change, turn: Turn, call: Call): void {
  const { outcome, text = "" } = call.result ?? {};
  if (call.effect !== "write" || outcome === "invalid" || outcome === "skipped") return;
  if (outcome === "ok" || outcome === "confirmed") turn.actions.push(`${code(call.tool)} ran`);
  if (outcome === "unknown") turn.actions.push(`${code(call.tool)} may have run`);

  const args = clip(JSON.stringify(maskSecrets(call.args, call.secrets)), EXCERPT_LENGTH);
  const approved =
    call.approvers.length > 0 ? `, approved by ${call.approvers.map(nameAndId).join(" and ")}` : "";
  const line = `${day(change.now)} ${call.tool} ${args} for ${nameAndId(turn.requester)}${approved}: ${outcome}, ${excerpt(text)}`;
  const at = call.attemptId === undefined ? turn.openedAt : change.now;
  recordExchange(change, turn, call.id, { kind: "note", text: line, at });
}

export function recordTurn(change: Change, turn: Turn, ending: Ending): void {
  if (turn.command && (turn.command.name !== "run" || turn.used.calls === 0)) return;
  if ((turn.factIds || turn.forgot) && turn.actions.length > 0) {
    // The words of this turn will not last, but what it did must.
    recordNote(change, `${turn.id}.did`, actionsNote(turn));
  }
  if (turn.forgot) return;

  // Dated from its start, so that words from before a `forget all` do not return when it ends.
  const origin = { at: turn.openedAt, factIds: turn.factIds };
  const answered = ending.state === "completed";
  const closing: ModelMessage[] = answered
    ? []
    : [
        {
          role: "user",
          text: quote(
            "note",
            `The request above ended unanswered (${ending.code}). Do not resume it unasked.`,
          ),
        },
      ];
  const messages = [...withoutAsides(turn.messages), ...closing];
  append(change, historyJournal(change.conversationId), turn.id, { kind: "turn", messages, ...origin });

  const reply = answered
    ? `Errand replied ${excerpt(turn.messages.at(-1)?.text ?? "")}`
    : `It ended unanswered (${ending.code}).`;
  const text = `${day(change.now)} ${nameAndId(turn.requester)} said ${excerpt(turn.text)}. ${reply}`;
  recordExchange(change, turn, turn.id, { kind: "note", text, ...origin });
}

function recordExchange(change: Change, turn: Turn, id: string, body: Body): void {
  // A DM has one conversation, whose history already holds all of this.
  if (!turn.place.direct) append(change, exchangeJournal(turn.place), id, body);
}

function append(change: Change, journal: string, id: string, body: Body): void {
  const { conversationId, now, settings } = change;
  const entry: Memory = {
    id,
    at: now,
    expiresAt: now + settings.retention.historyMs,
    conversationId,
    ...body,
  };
  change.journals.push({ type: "append", journal, entry });
}

const excerpt = (text: string): string => JSON.stringify(clip(text, EXCERPT_LENGTH));
