import type { ApprovalRule } from "../../ports/settings.js";
import { type JournalEntry, shardOf } from "../../ports/store.js";
import { refusePerson } from "../access/rules.js";
import { currentPolicy, currentRule, policiesOf } from "../approvals/call-policy.js";
import type { OpenCard } from "../approvals/open-cards.js";
import { isMet } from "../approvals/policy.js";
import { named } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { digest, typableId } from "../ids.js";
import type { Change } from "../runtime/change.js";
import { type Turn, threadOf } from "../turn/state.js";
import type { Grant, GrantRevoked } from "./state.js";

/** A copy in its shard's journal, so that it can be listed and revoked from anywhere. */
export type ListedGrant = JournalEntry & { conversationId: string; grant: Grant };

export const grantJournal = (shard: number): string => `${shard.toString(16).padStart(2, "0")}-grants`;

const digestOf = (rule: ApprovalRule): string => digest([JSON.stringify(rule)], 16);

const isFor = ({ tool, requester, address }: Grant, turn: Turn, call: Call): boolean =>
  tool === call.tool &&
  requester.id === turn.requester.id &&
  address.channel === threadOf(turn).channel &&
  address.thread === threadOf(turn).thread;

/** The grant that covers a call which this rule decides. Changing the rule ends it. */
export function grantFor(
  { conversation, now, settings }: Pick<Change, "conversation" | "now" | "settings">,
  turn: Turn,
  call: Call,
  rule: ApprovalRule,
): Grant | undefined {
  return conversation.grants?.find(
    (grant) =>
      grant.expiresAt > now &&
      isFor(grant, turn, call) &&
      grant.rule === digestOf(rule) &&
      !grant.by.some((person) => refusePerson(settings, person)),
  );
}

/** For a card that has just been approved. It needs the whole quorum. Says so, if only some of that asked for it. */
export function giveGrant(change: Change, card: OpenCard): string {
  const { conversation, conversationId, now } = change;
  const { turn, call, interaction } = card;
  const rule = currentRule(change, card);
  const policy = currentPolicy(change, card);
  const by = interaction.votes.filter(({ id }) => interaction.allowing?.includes(id));
  if (by.length === 0 || !rule || !policy?.grantMs || turn.undoes) return "";
  if (!policiesOf(change, card).every((each) => isMet(each, turn.requester.id, by))) {
    return " Not all of them pressed Allow, so this holds for this call only.";
  }
  // One at a time, so that revoking it leaves no other.
  for (const older of conversation.grants ?? []) {
    const isReplaced = isFor(older, turn, call) && older.rule === digestOf(rule);
    if (isReplaced || older.expiresAt <= now) endGrant(change, { grantId: older.id });
  }
  const grant: Grant = {
    id: typableId("g", interaction.id, conversation.grants ?? []),
    tool: call.tool,
    requester: named(turn.requester),
    address: threadOf(turn),
    inDm: turn.place.direct,
    rule: digestOf(rule),
    policy,
    by,
    // A card may have been posted under settings that offered less.
    expiresAt: now + Math.min(policy.grantMs, ...policiesOf(change, card).map(({ grantMs = 0 }) => grantMs)),
  };
  conversation.grants = [...(conversation.grants ?? []), grant];
  call.grant = grant;
  const entry: ListedGrant = {
    id: `${conversationId}:${grant.id}`,
    expiresAt: grant.expiresAt,
    conversationId,
    grant,
  };
  change.journals.push({ type: "append", journal: grantJournal(shardOf(conversationId)), entry });
  return "";
}

export function endGrant(
  { conversation, conversationId, journals }: Change,
  { grantId }: Pick<GrantRevoked, "grantId">,
): void {
  conversation.grants = conversation.grants?.filter(({ id }) => id !== grantId);
  journals.push({
    type: "remove",
    journal: grantJournal(shardOf(conversationId)),
    ids: [`${conversationId}:${grantId}`],
  });
}
