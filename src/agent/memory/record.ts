import type { ModelMessage } from "../../ports/model.js";
import { clip } from "../../util/text.js";
import { code, day } from "../../util/wording.js";
import { maskSecrets } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { exchangeJournal, historyJournal } from "../ids.js";
import type { Change } from "../runtime/change.js";
import { type Ending, isPrivate, type Turn, withoutAsides } from "../turn/state.js";
import type { Memory } from "./entries.js";
import { actionsNote, nameAndId, quote } from "./quote.js";

/** Channel memory is a reminder for other threads, so it keeps the start of each text. */
const EXCERPT_LENGTH = 600;

export type Asked = Pick<Turn, "id" | "requester" | "place" | "text" | "unattended" | "exposure">;

type Body = Partial<Pick<Memory, "at" | "factIds" | "exposure">> &
  ({ kind: "turn"; messages: ModelMessage[] } | { kind: "note"; text: string });

export function recordNote(change: Change, id: string, text: string, exposure?: string[]): void {
  append(change, historyJournal(change.conversationId), id, { kind: "note", text, exposure });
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
  const bare = `${day(change.now)} ${call.tool} for ${nameAndId(turn.requester)}${approved}: ${outcome}`;
  recordExchange(change, turn, call.id, { at }, isPrivate(turn) ? bare : line, bare);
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
  const messages = [...(isPrivate(turn) ? publicPart(turn) : withoutAsides(turn.messages)), ...closing];
  // What a private turn has read is not kept, so it exposes nobody. A schedule's own text is.
  const exposure = isPrivate(turn) && !turn.unattended ? [] : (turn.exposure ?? []);
  append(change, historyJournal(change.conversationId), turn.id, {
    kind: "turn",
    messages,
    exposure,
    ...origin,
  });

  // Without its words, a line for each alert of a storm would only crowd people's requests out.
  if (turn.requester.app && change.settings.guard) return;
  const reply = answered
    ? `Errand replied ${excerpt(messages.at(-1)?.text ?? "")}`
    : `It ended unanswered (${ending.code}).`;
  recordExchange(change, turn, turn.id, origin, ...exchangeTexts(change, turn, reply));
}

/** An answer that was private, once its requester has shared it. */
export function recordShared(change: Change, turn: Asked, markdown: string): void {
  const id = `${turn.id}.shared`;
  const note = quote(
    "note",
    `${nameAndId(turn.requester)} has shared the private answer to ${excerpt(turn.text)}.`,
  );
  const messages: ModelMessage[] = [
    { role: "user", text: note },
    { role: "assistant", text: markdown, calls: [] },
  ];
  append(change, historyJournal(change.conversationId), id, {
    kind: "turn",
    messages,
    exposure: turn.exposure ?? [],
  });
  recordExchange(
    change,
    turn,
    id,
    {},
    ...exchangeTexts(change, turn, `They shared Errand's reply ${excerpt(markdown)}`),
  );
}

/** All that others may know of a private turn. */
export function publicPart({ messages }: Pick<Turn, "messages">): ModelMessage[] {
  const text =
    "(This is answered privately, from their own account. The answer is not kept here. For a follow-up, call the tool again.)";
  return [
    ...withoutAsides(messages.filter(({ origin }) => origin === "request")),
    { role: "assistant", text, calls: [] },
  ];
}

function exchangeTexts(
  { now }: Change,
  { requester, text, unattended }: Asked,
  reply: string,
): [whole: string, bare: string] {
  const who = `${day(now)} ${nameAndId(requester)}`;
  const asked = unattended ? `${who} began a request` : `${who} said ${excerpt(text)}`;
  return [
    `${who} said ${excerpt(text)}. ${reply}`,
    `${asked}. The reply drew on outside text, and is not kept here.`,
  ];
}

/** Under the guard, an exposed turn leaves only what is `bare` of outside text, so that a new thread starts unexposed. */
function recordExchange(
  change: Change,
  { place, exposure = [] }: Asked,
  id: string,
  origin: Pick<Body, "at" | "factIds">,
  whole: string,
  bare: string,
): void {
  // A DM has one conversation, whose history already holds all of this.
  if (place.direct) return;
  const marked = change.settings.guard ? { text: bare } : { text: whole, exposure };
  append(change, exchangeJournal(place), id, {
    kind: "note",
    ...(exposure.length > 0 ? marked : { text: whole }),
    ...origin,
  });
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
