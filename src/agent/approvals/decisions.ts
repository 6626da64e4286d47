import type { Member } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { literal, mention } from "../../util/wording.js";
import { LOOK_UP_FAILED, refusePerson } from "../access/rules.js";
import { retryCall } from "../calls/attempts.js";
import { recordVote } from "../calls/audit-record.js";
import { dropCall, settleCall } from "../calls/calls.js";
import { frontCalls } from "../calls/order.js";
import { waiveUnknownOutcomes } from "../calls/unknown-outcomes.js";
import { whisper } from "../delivery/outbox.js";
import { giveGrant } from "../grants/grants.js";
import type { Action } from "../ids.js";
import { nameAndId } from "../memory/quote.js";
import { type Change, listenTo, setCallState } from "../runtime/change.js";
import type { ResolvedEvent } from "../runtime/events.js";
import { hasSay, isParty, policiesOf } from "./call-policy.js";
import { closeCard, markApproved, showCard } from "./interactions.js";
import { type OpenCard, STALE_CARD } from "./open-cards.js";
import { isMet, isRequestersAlone } from "./policy.js";

const ELSEWHERE = "That card is on another platform, and can be decided only there.";
const QUOTED_LENGTH = 500;

export function answer(change: Change, { turn, call }: OpenCard, shown: string, result: string): void {
  closeCard(
    change,
    turn,
    call,
    `${mention(turn.requester)} answered: ${literal(clip(shown, QUOTED_LENGTH))}`,
  );
  settleCall(change, turn, call, "ok", result);
  listenTo(change, turn.requester.id);
}

/** Applies a click, or the bare word that stands for one, to an approval or an unknown outcome. */
export function decide(
  change: Change,
  card: OpenCard,
  event: ResolvedEvent,
  action: Action,
  reason?: string,
): void {
  const { turn, call, interaction } = card;
  const { person } = event;
  const isApproval = interaction.kind === "approval";
  const denies = isApproval && (action === "deny" || action === "reason");
  const isAllowed = (denies ? isParty : hasSay)(change, card, person);
  // A platform vouches only for its own people.
  const isOutsider = event.address.platform !== interaction.address.platform;

  if (!isAllowed || isOutsider) {
    change.log.push({
      message: "click refused",
      fields: { interaction: interaction.id, code: "not_an_approver" },
    });
    whisper(change, event, isOutsider ? ELSEWHERE : whyNot(change, card, person), "not_an_approver");
  } else if (
    (action === "approve" || action === "allow" || action === "again") &&
    isApproval === (action !== "again")
  ) {
    vote(change, card, event, action);
  } else if (denies) {
    call.decidedBy = person;
    const given = reason?.trim() ? clip(reason.trim(), QUOTED_LENGTH) : undefined;
    recordVote(change, call, person, "deny", given);
    const footer = `Denied by ${mention(person)}${given ? `: ${literal(given)}` : "."}`;
    const next = given
      ? `, saying ${JSON.stringify(given)}. If that says what to change, call ${call.tool} again now with the change: they will be asked anew. Otherwise, stop.`
      : ". Do not ask again unprompted.";
    dropCall(change, turn, call, "denied", footer, `${nameAndId(person)} denied it${next}`);
  } else if (!isApproval && action === "ran") {
    recordVote(change, call, person, action);
    call.decidedBy = person;
    closeCard(change, turn, call, `${mention(person)} confirmed that it ran.`);
    settleCall(
      change,
      turn,
      call,
      "confirmed",
      `Its result was lost, but ${nameAndId(person)} confirmed that it ran.`,
    );
  } else if (!isApproval && action === "giveup") {
    recordVote(change, call, person, action);
    call.decidedBy = person;
    dropCall(
      change,
      turn,
      call,
      "unknown",
      `${mention(person)} gave up on it.`,
      `${nameAndId(person)} gave up on it.`,
    );
  } else {
    whisper(change, event, STALE_CARD);
  }
}

function whyNot(change: Change, card: OpenCard, person: Member): string {
  const { requester } = card.turn;
  const policies = policiesOf(change, card);
  if (isRequestersAlone(policies, requester.id)) return `Only ${mention(requester)} can decide this one.`;
  if (person.id === requester.id && policies.some(({ allowSelf }) => !allowSelf)) {
    return "Someone else has to approve your own request.";
  }
  if (policies.some(({ editors }) => editors?.includes(person.id)))
    return "Someone else has to approve what you edited.";
  return person.groups ? "You aren't one of this request's approvers, so that didn't count." : LOOK_UP_FAILED;
}

function vote(
  change: Change,
  card: OpenCard,
  event: ResolvedEvent,
  cast: "approve" | "allow" | "again",
): void {
  const { turn, call, interaction } = card;
  const counts = (voter: Member): boolean =>
    hasSay(change, card, voter) && !refusePerson(change.settings, voter);
  const others = interaction.votes
    .filter((voter) => voter.id !== event.person.id)
    .map((voter) => event.voters.find(({ id }) => id === voter.id) ?? voter);
  if (others.some((voter) => !voter.groups && !counts(voter))) {
    whisper(change, event, LOOK_UP_FAILED);
    return;
  }
  const isRepeat = others.length < interaction.votes.length;
  const { id } = event.person;
  const isNewlyAllowing = cast === "allow" && !interaction.allowing?.includes(id);
  if (isNewlyAllowing) interaction.allowing = [...(interaction.allowing ?? []), id];
  if (!isRepeat || isNewlyAllowing) recordVote(change, call, event.person, cast);
  // Someone who has left the group or lost access since voting no longer counts.
  interaction.votes = [...others.filter(counts), event.person];

  if (policiesOf(change, card).every((policy) => isMet(policy, turn.requester.id, interaction.votes))) {
    approve(change, card);
    return;
  }
  change.log.push({
    message: "vote",
    fields: { turn: turn.id, tool: call.tool, interaction: interaction.id },
  });
  showCard(change, card);
  if (isRepeat && !isNewlyAllowing) {
    whisper(
      change,
      event,
      "Your approval is already counted. It needs someone else's too.",
      "already_counted",
    );
  }
}

function approve(change: Change, card: OpenCard): void {
  const { turn, call, interaction } = card;
  const { votes, kind, note } = interaction;
  const names = votes.map(mention).join(", ");
  const earlier = call.approvers.filter(({ id }) => !votes.some((voter) => voter.id === id));
  call.approvers = [...earlier, ...votes];
  if (kind === "unknown") {
    retryCall(change, turn, call);
    markApproved(change, card, `${names} chose to run it again.`, "");
    return;
  }
  if (note) waiveUnknownOutcomes(change, call.tool);
  setCallState(change, turn, call, "ready");
  const order = frontCalls(turn).includes(call) ? "" : "It runs after the steps before it.";
  markApproved(change, card, `Approved by ${names}.${giveGrant(change, card)}`, order);
}
