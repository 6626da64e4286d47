import type { Place } from "../../ports/events.js";
import type { JsonObject } from "../../ports/json.js";
import type { Policy } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import type { Member } from "../../ports/tools.js";
import { maskSecrets, type Named, named } from "../calls/audit.js";
import { loadConversation } from "../runtime/format.js";
import { findCard } from "./open-cards.js";
import { votesFor } from "./policy.js";
import type { WaitingCard } from "./waiting-cards.js";

/** The signatures that one policy still lacks. */
export interface Lack {
  count: number;
  /** The ids of people and groups, or `anyone` who can see the card and is no guest. */
  from: string[] | "anyone";
  /** Those whom that would otherwise include. */
  except: Named[];
}

/** What the index of cards leaves in the conversation. */
export interface CardDetails {
  requester: Named;
  /** Where it was asked. */
  place: Place;
  outcomeUnknown: boolean;
  /** Neither is given in a conversation where someone's own account was used. */
  title?: string;
  arguments?: JsonObject;
  signers: Named[];
  lacks: Lack[];
}

/** Undefined if the card has closed meanwhile. */
export async function detailsOf(
  store: Pick<Store, "load">,
  card: WaitingCard,
): Promise<CardDetails | undefined> {
  const { conversation } = await loadConversation(store, card.conversationId);
  const open = findCard(conversation.turns, card.id);
  if (!open) return undefined;
  const { turn, call, interaction } = open;
  const { requester } = turn;

  const lackUnder = (policy: Policy): Lack => {
    const { approvers, allowSelf, quorum } = policy;
    const editors = (call.edits ?? []).map(({ by }) => by).filter(({ id }) => policy.editors?.includes(id));
    const barred: Member[] = [
      ...editors.map((editor) => ({ ...editor, groups: undefined })),
      ...(allowSelf ? [] : [requester]),
      ...interaction.votes,
    ];
    const count = quorum - votesFor(policy, requester.id, interaction.votes).length;
    const once = (people: Named[]): Named[] => [
      ...new Map(people.map((each) => [each.id, named(each)])).values(),
    ];
    if (approvers.length === 0 && !allowSelf) return { count, from: "anyone", except: once(barred) };

    const listed = approvers.length > 0 ? approvers : [requester.id];
    const from = listed.filter((id) => !barred.some((person) => person.id === id));
    const mayBeInGroup = ({ id, groups }: Member): boolean =>
      groups ? groups.some((group) => from.includes(group)) : !listed.includes(id);
    return { count, from, except: once(barred.filter(mayBeInGroup)) };
  };

  const isPrivate = conversation.isSealed || call.isPrivate;
  return {
    requester: named(requester),
    place: turn.place,
    outcomeUnknown: interaction.kind === "unknown",
    ...(!isPrivate && { title: call.title, arguments: maskSecrets(call.args, call.secrets) }),
    signers: interaction.votes.map(named),
    lacks: [card.policy, ...(card.laterPolicies ?? [])].map(lackUnder).filter(({ count }) => count > 0),
  };
}
