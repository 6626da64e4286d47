import { isDeepStrictEqual } from "node:util";
import type { Card, Control } from "../../ports/content.js";
import type { Policy } from "../../ports/settings.js";
import { code, literal } from "../../util/wording.js";
import { isOperator } from "../access/rules.js";
import type { Call } from "../calls/state.js";
import { findInOutbox, newKey, release, revise, send, tell } from "../delivery/outbox.js";
import { digest } from "../ids.js";
import { siblingsOf } from "../intents/siblings.js";
import { type Change, listenTo, setCallState } from "../runtime/change.js";
import { isPrivate, type Turn } from "../turn/state.js";
import { briefOf } from "./arguments.js";
import { cardAddress, policiesOf, policyOf, routeOf } from "./call-policy.js";
import { closedCard, liveCard, reminderCard } from "./cards.js";
import type { CardView, OpenCard } from "./open-cards.js";
import { isRequestersAlone, mayDecide } from "./policy.js";
import { type Interaction, keyOf } from "./state.js";

const MOST_FORMER_CARDS = 10;
const LATEST_REMINDER_MS = 4 * 3_600_000;

export function openCard(
  change: Change,
  turn: Turn,
  call: Call,
  kind: Interaction["kind"],
  note?: string,
): void {
  updateApprovedCard(change, turn, call, "");
  const policy = policyOf(change, { turn, call });
  const route = routeOf(change, { turn, call });
  const awaitsOthers = !isRequestersAlone([policy], turn.requester.id);
  const address = cardAddress(change, { turn, call });
  const interaction: Interaction = {
    id: newCardId(turn, call, kind),
    kind,
    address,
    ...(isPrivate(turn) && address === turn.address && { isPrivate: true }),
    routed: route !== undefined || !!turn.undoes?.routed,
    openedAt: change.now,
    expiresAt: change.now + policy.expiresMs,
    remindAt: awaitsOthers ? change.now + Math.min(policy.expiresMs / 2, LATEST_REMINDER_MS) : undefined,
    votes: [],
    note,
  };
  call.interaction = interaction;
  setCallState(change, turn, call, kind === "unknown" ? "unknown" : "waiting");
  showCard(change, { turn, call, interaction });
  refreshSiblings(change, turn, call);
  listenTo(change, turn.requester.id);
  sayWhereItWaits(change, { turn, call, interaction }, policy);
}

/** For a card that its requester cannot see, or that only they can. */
function sayWhereItWaits(change: Change, { turn, call, interaction }: OpenCard, policy: Policy): void {
  const { kind, address } = interaction;
  const needsOthers = policy.quorum > 1 || !mayDecide(policy, turn.requester.id, turn.requester);
  if (address.channel !== turn.address.channel) {
    const what = kind === "unknown" && !call.title ? code(call.tool) : `**${literal(briefOf(call))}**`;
    const again = call.askedAgain ? ` again (${literal(call.askedAgain)})` : "";
    const matter = kind === "unknown" ? `I can't tell whether ${what} ran` : `${what} needs approval${again}`;
    const where =
      address.platform === turn.address.platform ? `<#${address.channel}>` : "the approvers' channel";
    tell(
      change,
      turn,
      `${matter}, so I've asked in ${where}. Say \`stop\`${isPrivate(turn) ? " in your request's thread" : ""} to cancel.`,
    );
  } else if (turn.place.direct && !interaction.routed && needsOthers) {
    const fix = isOperator(turn.requester)
      ? "they can't see this terminal. Say `stop`, and try it in the console or in a channel."
      : "they can't see this DM. Say `stop` and ask in a channel with them, or have an admin give this tool an approvers' `channel`.";
    tell(change, turn, `This needs other people's approval, and ${fix}`);
  }
}

/** After a failover the turn's keys come round again, maybe for something else than a posted card shows. */
export function newCardId(turn: Turn, call: Call, kind: Interaction["kind"]): string {
  const shown = [call.args, call.review?.preview?.digest, call.review?.repeats, turn.forerunners, call.need];
  return newKey(turn, digest([turn.id, kind, call.tool, JSON.stringify(shown)], 14));
}

export function showCard(change: Change, card: OpenCard): void {
  const { interaction } = card;
  const policies = policiesOf(change, card);
  if (interaction.kind !== "question") interaction.policies = policies;
  const content = liveCard(change, card, policies);
  if (isShown(change, interaction, content)) return;
  send(change, keyOf(interaction), interaction.address, content, { keep: true });
  change.events.push({ type: "card", ...card, content, isOpen: true });
}

/** The cards that name this call must go on saying what is true of it. */
export function refreshSiblings(change: Change, turn: Turn, call: Call): void {
  for (const sibling of siblingsOf(change, turn, call)) {
    const { interaction } = sibling.call;
    if (interaction) showCard(change, { turn: sibling.turn, call: sibling.call, interaction });
  }
}

/** A new version in the same message, for a card that nobody has signed. A click on the old one no longer counts. */
export function renewCard(change: Change, card: OpenCard): void {
  const { turn, call, interaction: old } = card;
  const content = closedCard(change, card, "Another request like it has gone ahead, so I've asked again.");
  change.events.push({ type: "card", turn, call, interaction: old, content, isOpen: false });
  const { shownAt: _shown, postedAt: _posted, heldVotes: _held, ...kept } = old;
  call.version = (call.version ?? 1) + 1;
  call.formerCards = [...(call.formerCards ?? []), old.id].slice(-MOST_FORMER_CARDS);
  call.interaction = { ...kept, id: newCardId(turn, call, old.kind), key: keyOf(old) };
  showCard(change, { turn, call, interaction: call.interaction });
}

/** For a call that will not run on this card. One that was approved then says so too. */
export function closeCard(change: Change, turn: Turn, call: Call, footer: string): void {
  const { interaction } = call;
  if (interaction) showClosed(change, { turn, call, interaction }, footer);
  updateApprovedCard(change, turn, call, footer);
  call.interaction = undefined;
  call.need = undefined;
}

/** Takes the buttons off, but keeps the card in the outbox until its call has ended. */
export function markApproved(
  change: Change,
  { turn, call, interaction }: OpenCard,
  footer: string,
  remark: string,
): void {
  call.approved = { interaction, footer };
  call.interaction = undefined;
  showProgressOnCard(change, turn, call, remark);
}

export function showProgressOnCard(change: Change, turn: Turn, call: Call, remark: string): void {
  if (!call.approved) return;
  const { interaction, footer } = call.approved;
  showClosed(change, { turn, call, interaction }, `${footer} ${remark}`.trim(), { keep: true });
}

/** Gives an approved card its last words, in place of any remark that it had. */
export function updateApprovedCard(change: Change, turn: Turn, call: Call, remark: string): void {
  if (!call.approved) return;
  const { interaction, footer } = call.approved;
  call.approved = undefined;
  showClosed(change, { turn, call, interaction }, [footer, remark].join(" ").trim());
}

/** With `keep` it will change again. `controls` are those that outlast a decision. */
export function showClosed(
  change: Change,
  card: CardView,
  footer: string,
  { keep = false, controls = [] }: { keep?: boolean; controls?: Control[] } = {},
): void {
  const { turn, call, interaction } = card;
  const content = { ...closedCard(change, card, footer), controls };
  if (!isShown(change, interaction, content)) {
    revise(change, keyOf(interaction), content, { keep });
    change.events.push({ type: "card", turn, call: { ...call }, interaction, content, isOpen: false });
  } else if (!keep) release(change, keyOf(interaction));
}

function isShown(change: Change, interaction: Interaction, content: Card): boolean {
  return isDeepStrictEqual(findInOutbox(change, keyOf(interaction))?.content, content);
}

export function remind(change: Change, card: OpenCard): void {
  card.interaction.remindAt = undefined;
  const content = reminderCard(change, card, policiesOf(change, card));
  send(change, newKey(card.turn), card.interaction.address, content);
}
