import type { Card } from "../../ports/content.js";
import type { Settings } from "../../ports/settings.js";
import type { JournalChange } from "../../ports/store.js";
import type { Toolbox } from "../../ports/tools.js";
import type { CardView } from "../approvals/open-cards.js";
import type { AuditRecord } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Ending, Turn } from "../turn/state.js";
import type { Conversation } from "./conversation.js";
import type { ResolvedEvent } from "./events.js";
import type { Input } from "./inputs.js";

/** All that a transition may know, apart from the state and its input. */
export interface World {
  conversationId: string;
  now: number;
  settings: Settings;
  tools: Pick<Toolbox, "traits" | "accounts">;
  hasModel: boolean;
}

interface LogLine {
  message: string;
  fields: {
    turn?: string;
    state?: string;
    tool?: string;
    call?: string;
    interaction?: string;
    code?: string;
  };
}

/** A review is brief and internal, so transcripts and timelines know nothing of it. */
export type ShownState = Exclude<Call["state"], "in_review">;

/** What a change consisted of, in order. Transcripts, timelines and metrics are made from these. */
export type DomainEvent =
  | { type: "input"; input: Input }
  | { type: "refused"; event: ResolvedEvent; code: string; markdown: string }
  | { type: "cleared"; turn: Turn; conversationIds: string[] }
  | { type: "joined"; turn: Turn; requestId: string }
  | { type: "turn"; turn: Turn; state: Turn["state"]; code?: string; notice?: string }
  | { type: "call"; turn: Turn; call: Call; state: ShownState; at: number }
  | ({ type: "card"; content: Card; isOpen: boolean } & CardView)
  | { type: "outgoing"; message: OutboxMessage }
  | { type: "trouble"; code: "delivery_delayed" | "delivery_failed"; message: OutboxMessage; reason?: string }
  | { type: "trouble"; code: "interrupted" };

/** A private copy of the conversation that transitions edit, and what is to be committed with it. */
export interface Change extends World {
  conversation: Conversation;
  journals: JournalChange[];
  audit: AuditRecord[];
  /** Logged only once the commit has succeeded. */
  log: LogLine[];
  events: DomainEvent[];
}

export function findTurn(change: Change, turnId: string): Turn | undefined {
  return change.conversation.turns.find((turn) => turn.id === turnId);
}

export function turnsOf({ conversation }: Change, person: { id: string }): Turn[] {
  return conversation.turns.filter(({ requester }) => requester.id === person.id);
}

export function findCall(
  change: Pick<Change, "conversation">,
  callId: string,
): { turn: Turn; call: Call } | undefined {
  for (const turn of change.conversation.turns) {
    const call = turn.calls.find((candidate) => candidate.id === callId);
    if (call) return { turn, call };
  }
  return undefined;
}

export function setCallState(change: Change, turn: Turn, call: Call, state: ShownState): void {
  call.state = state;
  const { id, tool, interaction, result } = call;
  const fields = {
    turn: turn.id,
    call: id,
    tool,
    state,
    interaction: interaction?.id,
    code: result?.outcome,
  };
  change.log.push({ message: "call", fields });
  change.events.push({ type: "call", turn, call, state, at: change.now });
}

export function setTurnState(
  change: Change,
  turn: Turn,
  state: Turn["state"],
  { code, notice }: Partial<Ending> = {},
): void {
  turn.state = state;
  change.log.push({ message: "turn", fields: { turn: turn.id, state, code } });
  change.events.push({ type: "turn", turn, state, code, notice });
}

export function listenTo(change: Change, personId: string): void {
  const { listeningTo } = change.conversation;
  if (!listeningTo.includes(personId)) listeningTo.push(personId);
}

/** Derives more entries from a change, to be committed with it. `stamp` is unique to the commit. */
export type Projection = (change: Change, stamp: string) => JournalChange[];
