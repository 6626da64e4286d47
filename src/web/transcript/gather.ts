import {
  type Change,
  conversationIdOf,
  type DomainEvent,
  idForEvent,
  isFromPlatform,
  parseControlId,
} from "../../agent/index.js";
import type { Address } from "../../ports/events.js";
import { WEB } from "../platform.js";
import { audienceOf } from "./audience.js";
import { bodyOf, type Of, turnsIn } from "./bodies.js";
import type { EntryBody } from "./entries.js";

// Which entries a change makes, in which conversations and in what order.

/** A channel's clock writes to other conversations than its own. */
export function bodiesByConversation(change: Change): Map<string, EntryBody[]> {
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
