import {
  type Change,
  type DomainEvent,
  idForEvent,
  isFromPlatform,
  maskSecrets,
  parseControlId,
  type ResolvedEvent,
} from "../../agent/index.js";
import type { EntryBody } from "./entries.js";
import { actionOf, lastWords, messageBody } from "./messages.js";

// The entry that reports one event.

const PASSING_FAILURES = new Set([
  "unreachable",
  "server_error",
  "stalled",
  "cut_off",
  "bad_reply",
  "rate_limited",
  "crashed",
  "too_many_messages",
  "too_many_turns",
]);

export type Of<Type> = Extract<DomainEvent, { type: Type }>;

export function bodyOf(event: DomainEvent, change: Change): EntryBody | undefined {
  switch (event.type) {
    case "input":
      return isFromPlatform(event.input) ? requestBody(event.input, change) : undefined;
    case "joined":
      return { type: "joined", request: event.requestId, turn: event.turn.id };
    case "outgoing":
      return messageBody(event.message, change);
    case "card":
      return cardBody(event);
    case "call": {
      const { turn, call, state } = event;
      // It is not ready after all, and its review will say what it is.
      if (call.state === "in_review") return undefined;
      const masked = maskSecrets(call.args, call.secrets);
      const { id, tool, effect, result } = call;
      return {
        type: "tool_call",
        turn: turn.id,
        call: id,
        tool,
        effect,
        arguments: masked,
        state,
        outcome: result?.outcome,
      };
    }
    case "turn":
      return endBody(event, change);
    case "refused": {
      const { code, markdown: message } = event;
      const turn = idForEvent(change.conversationId, event.event.key);
      return { type: "failed", turn, code, retryable: PASSING_FAILURES.has(code), message };
    }
    case "cleared":
    case "trouble":
      return undefined;
  }
}

function requestBody(event: ResolvedEvent, change: Change): EntryBody {
  const { id, name } = event.person;
  const request = idForEvent(change.conversationId, event.key);
  const common = {
    type: "request" as const,
    request,
    turn: turnActedOn(event, request, change),
    person: { id, name },
  };
  if (event.type === "stop") return { ...common, kind: "cancel" };
  if (event.type === "message") {
    const files = event.attachments?.map(({ name, mimeType, bytes }) => ({ name, mimeType, bytes }));
    return { ...common, kind: "message", text: event.text, files };
  }
  const { interactionId, action } = parseControlId(event.controlId) ?? {};
  return { ...common, kind: "answer", interaction: interactionId, action, text: event.text };
}

export const turnsIn = (events: DomainEvent[]): string[] =>
  events.flatMap((event) => ("turn" in event ? event.turn.id : []));

/** A cancel, or a typed answer or vote, names no turn: it is for the first that it changes. */
function turnActedOn(
  event: ResolvedEvent,
  requestId: string,
  { events, conversation }: Change,
): string | undefined {
  if (turnsIn(events).includes(requestId)) return requestId;
  if (conversation.turns.some(({ unread }) => unread.some(({ id }) => id === requestId))) return undefined;
  const later = events.slice(events.findIndex((each) => each.type === "input" && each.input === event) + 1);
  const next = later.findIndex(({ type }) => type === "input");
  return turnsIn(next === -1 ? later : later.slice(0, next))[0];
}

function cardBody({ turn, call, interaction, content, isOpen: open }: Of<"card">): EntryBody {
  const { title, markdown, details, readable, footer, choices, controls } = content;
  const { id, kind, routed, votes, expiresAt } = interaction;
  const actions = (routed ? [] : [...choices, ...controls]).map(actionOf);
  const common = {
    turn: turn.id,
    interaction: id,
    open,
    markdown,
    details,
    footer,
    actions,
    closesAt: expiresAt,
  };
  if (kind === "question") return { type: "question", ...common };
  return {
    type: "approval",
    ...common,
    call: call.id,
    title,
    readable,
    reasons: call.reasons,
    tool: call.tool,
    arguments: call.args,
    votes: votes.map((voter) => voter.id),
    routed,
    outcomeUnknown: kind === "unknown",
  };
}

function endBody({ turn, state, code = state }: Of<"turn">, change: Change): EntryBody | undefined {
  if (state === "completed") return { type: "completed", turn: turn.id, text: lastWords(turn, change) };
  if (state !== "failed" && state !== "cancelled") return undefined;
  // Asking again would repeat a write.
  const retryable = PASSING_FAILURES.has(code) && turn.actions.length === 0;
  return { type: "failed", turn: turn.id, code, retryable, message: lastWords(turn, change) };
}
