import {
  type Change,
  conversationIdOf,
  type DomainEvent,
  idForEvent,
  isFromPlatform,
  maskSecrets,
  type OutboxMessage,
  parseControlId,
  type ResolvedEvent,
  replyKey,
  type Turn,
  turnIdOf,
} from "../../agent/index.js";
import type { Control } from "../../ports/content.js";
import type { Address } from "../../ports/events.js";
import type { JournalChange } from "../../ports/store.js";
import { readerAt } from "../places.js";
import { WEB } from "../platform.js";
import { audienceOf } from "./audience.js";
import {
  type Entry,
  type EntryBody,
  type OpenCardEntry,
  openCardsJournal,
  transcriptEndJournal,
  transcriptJournal,
} from "./entries.js";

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

type Of<Type> = Extract<DomainEvent, { type: Type }>;

/** What this change adds to the transcripts of web conversations. `stamp` is unique to the commit. */
export function transcriptChanges(change: Change, stamp: string): JournalChange[] {
  const { now, settings } = change;
  const expiresAt = now + settings.retention.historyMs;
  return [...bodiesByConversation(change)].flatMap(([conversationId, bodies]): JournalChange[] => {
    const entries = bodies.map(
      (body, index): Entry => ({ id: `${stamp}-${index}`, expiresAt, at: now, ...body }),
    );
    const end = transcriptEndJournal(conversationId);
    const journal = transcriptJournal(conversationId);
    return [
      ...entries.flatMap((entry): JournalChange[] => [
        ...(entry.type === "cleared" ? [{ type: "clear" as const, journal }] : []),
        { type: "append", journal, entry },
        ...openCardChanges(conversationId, entry),
      ]),
      { type: "clear", journal: end },
      { type: "append", journal: end, entry: { id: `${stamp}-${entries.length - 1}`, expiresAt } },
    ];
  });
}

function openCardChanges(conversationId: string, card: Entry): JournalChange[] {
  if (card.type !== "question" && card.type !== "approval") return [];
  const journal = openCardsJournal(conversationId);
  const entry: OpenCardEntry = { id: card.interaction, expiresAt: card.closesAt, card };
  const removal: JournalChange = { type: "remove", journal, ids: [entry.id] };
  return card.open ? [removal, { type: "append", journal, entry }] : [removal];
}

/** A channel's clock writes to other conversations than its own. */
function bodiesByConversation(change: Change): Map<string, EntryBody[]> {
  const found = new Map<string, Map<unknown, EntryBody>>();
  // What changed twice in one commit is reported once, as it now stands.
  const add = (conversationId: string, body: EntryBody): void =>
    void found.set(conversationId, (found.get(conversationId) ?? new Map()).set(subjectOf(body), body));

  for (const event of change.events) {
    if (event.type === "cleared") for (const [id, body] of clearings(event, change)) add(id, body);
  }
  for (const event of change.events) {
    const address = addressOf(event);
    if (address?.platform !== WEB) continue;
    const body = bodyOf(event, change);
    const id = conversationIdOf({ ...address, workspace: "", direct: false });
    if (body) add(id, { ...body, ...audienceOf(event, change) });
  }
  for (const body of sharings(change)) add(change.conversationId, body);
  const changed = turnsIn(change.events);
  // An undo that was pressed on Slack or Discord is a turn here too, but has no entries.
  const turns = change.conversation.turns.filter(({ address }) => address.platform === WEB);
  for (const { id, state } of turns) {
    if (state !== "running" && changed.includes(id)) {
      add(change.conversationId, { type: "waiting", turn: id });
    }
  }
  if (turns.every(({ state }) => state !== "running")) {
    found.get(change.conversationId)?.set("idle", { type: "idle" });
  }
  return new Map([...found].map(([conversationId, bodies]) => [conversationId, [...bodies.values()]]));
}

/** A transcript goes with its history. The command that did it is told again, for whoever awaits it. */
function clearings(
  { turn, conversationIds }: Of<"cleared">,
  { conversationId }: Change,
): [string, EntryBody][] {
  if (turn.address.platform !== WEB) return [];
  const { id, text, requester } = turn;
  const person = { id: requester.id, name: requester.name };
  return [
    ...conversationIds.map((each): [string, EntryBody] => [each, { type: "cleared" }]),
    [conversationId, { type: "request", request: id, kind: "message", person, text, turn: id }],
  ];
}

/** Share begins no turn, but whoever awaits it needs an outcome. */
function sharings({ events, conversationId }: Change): EntryBody[] {
  return events.flatMap((event, index): EntryBody[] => {
    if (event.type !== "input" || event.input.type !== "click") return [];
    const { controlId, key, address } = event.input;
    if (address.platform !== WEB || parseControlId(controlId)?.action !== "share") return [];
    const next = events[index + 1];
    const posted = next?.type === "outgoing" ? next.message.content : undefined;
    if (posted?.kind !== "text") return [];
    return [{ type: "completed", turn: idForEvent(conversationId, key), text: posted.markdown }];
  });
}

const turnsIn = (events: DomainEvent[]): string[] =>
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

function addressOf(event: DomainEvent): Address | undefined {
  if ("turn" in event) return event.turn.address;
  if (event.type === "outgoing") return event.message.to;
  if (event.type === "refused") return event.event.address;
  return event.type === "input" && isFromPlatform(event.input) ? event.input.address : undefined;
}

function subjectOf(body: EntryBody): unknown {
  if ("key" in body) return body.key;
  if (body.type === "question" || body.type === "approval") return body.interaction;
  return body.type === "tool_call" ? body.call : body;
}

function bodyOf(event: DomainEvent, change: Change): EntryBody | undefined {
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
      const { id, tool, result } = call;
      return {
        type: "tool_call",
        turn: turn.id,
        call: id,
        tool,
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

/** It travels as a card for the sake of its Share button, but no call is behind it. */
function isPrivateAnswer({ key, to, content }: OutboxMessage, { events }: Change): boolean {
  return (
    content?.kind === "question" &&
    readerAt(to) !== undefined &&
    !events.some((event) => event.type === "card" && event.interaction.id === key)
  );
}

const actionOf = (control: Control): Control => ({
  ...control,
  id: parseControlId(control.id)?.action ?? control.id,
});

function messageBody(message: OutboxMessage, change: Change): EntryBody | undefined {
  const { key, content, onlyFor, file } = message;
  if (!content) return undefined;
  const common = { turn: turnIdOf(key), key, markdown: content.markdown };
  if ("controls" in content) {
    // Cards have events of their own.
    if (!isPrivateAnswer(message, change)) return undefined;
    const { footer, controls } = content;
    return {
      type: "message",
      ...common,
      kind: "text",
      interaction: key,
      footer,
      actions: controls.map(actionOf),
    };
  }
  if (content.kind === "plan") return { type: "plan", ...common, title: content.title, steps: content.steps };
  if (content.kind === "file") {
    const handle = file && {
      mimeType: file.mimeType,
      bytes: file.bytes,
      stored: file.blob ? { conversationId: change.conversationId, blob: file.blob } : undefined,
    };
    return { type: "file", ...common, name: content.name, text: content.text, ...handle };
  }
  return { type: "message", ...common, kind: content.kind, onlyFor };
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

/** The turn's ending notice or its answer, rather than a remark that follows them. */
function lastWords(turn: Turn, change: Change): string {
  const own = change.events
    .flatMap((event) => (event.type === "outgoing" ? event.message : []))
    .filter(({ key }) => turnIdOf(key) === turn.id);
  const said = own.filter(({ content }) => ["text", "notice"].includes(content?.kind ?? ""));
  const message =
    own.find((each) => isPrivateAnswer(each, change)) ??
    said.find(({ key }) => key === replyKey(turn)) ??
    said.findLast(({ content }) => content?.kind === "text") ??
    said.at(-1);
  return message?.content?.markdown ?? "";
}
