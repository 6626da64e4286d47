import type { Store } from "../../ports/store.js";
import { isSealed, MissingKey } from "../../util/keyring.js";
import { formFor } from "../approvals/forms.js";
import { named } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { cardsIn } from "../delivery/state.js";
import type { Origin } from "../turn/state.js";
import { type Conversation, newConversation } from "./conversation.js";
import type { StoredEvent } from "./inputs.js";

// The one place where what an earlier release stored becomes today's state. Each step must be safe to
// repeat, since a replica of that release may write again while an upgrade rolls out.

/** Format 1 has its own names for two fields. */
type StoredConversation = Omit<Conversation, "workingSet" | "unknownOutcomes"> & {
  desk: Conversation["workingSet"];
  doubts: Conversation["unknownOutcomes"];
};

export interface Loaded {
  revision: string | undefined;
  conversation: Conversation;
  inbox: StoredEvent[];
}

export async function loadConversation(store: Pick<Store, "load">, id: string): Promise<Loaded> {
  const { revision, state, inbox } = await store.load(id);
  if (isSealed(state)) throw new MissingKey();
  const conversation = state === undefined ? newConversation() : fromStored(state as StoredConversation);
  return { revision, conversation, inbox: inbox as StoredEvent[] };
}

export function toStored({ workingSet, unknownOutcomes, ...rest }: Conversation): StoredConversation {
  return { desk: workingSet, doubts: unknownOutcomes, ...rest };
}

function fromStored({ desk, doubts, ...rest }: StoredConversation): Conversation {
  for (const { messages } of rest.turns) {
    for (const message of messages) if (message.role === "user") message.origin ??= originOf(message.text);
  }
  for (const call of rest.turns.flatMap(({ calls }) => calls)) {
    // Release 0.1 kept who had voted, but not when.
    const voters = [...call.approvers, ...(call.interaction?.votes ?? [])];
    const at = new Date(call.requestedAt).toISOString();
    if (voters.length > 0)
      call.votes ??= voters.map((voter) => ({ by: named(voter), vote: "approve", version: 1, at }));
  }
  for (const call of rest.turns.flatMap(({ calls }): (Call & { progressKey?: string })[] => calls)) {
    // Release 0.1 had a notice for each slow call, which nothing would edit again.
    const notice = rest.outbox.find(({ key }) => key === call.progressKey);
    if (notice)
      Object.assign(notice, { content: undefined, keep: false, status: "changed", finishedParts: 0 });
    delete call.progressKey;
  }
  for (const control of cardsIn(rest.outbox).flatMap(({ controls }) => controls)) {
    const form = control.form ?? formFor(control.id);
    if (form) control.form = form;
  }
  return { workingSet: desk, unknownOutcomes: doubts, ...rest };
}

/** Release 0.1 stored none, and began each kind with these words. */
function originOf(text: string): Origin {
  if (text.startsWith("<message")) return "request";
  return text.startsWith("<note>\nThey have since sent what follows.") ? "aside" : "result";
}
