import { isDeepStrictEqual } from "node:util";
import type { Address } from "../../ports/events.js";
import { DEFAULT_POLICY, type Policy, type Settings } from "../../ports/settings.js";
import { code } from "../../util/wording.js";
import type { Call } from "../calls/state.js";
import { findInOutbox, newKey, release, revise, send, tell } from "../delivery/outbox.js";
import { digest } from "../ids.js";
import { type Change, listenTo, setCallState, type World } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { closedCard, liveCard, reminderCard } from "./cards.js";
import type { OpenCard } from "./open-cards.js";
import { isRequestersAlone, mayDecide, policyFor, withPolicy } from "./policy.js";
import type { Interaction } from "./state.js";

const LATEST_REMINDER_MS = 4 * 3_600_000;

type Subject = Pick<OpenCard, "turn" | "call">;

/** What today's settings ask of this call, if anything. */
export function currentPolicy({ tools, settings }: World, { turn, call }: Subject): Policy | undefined {
  const traits = tools.traits(call.tool);
  const policy = traits && policyFor(traits, call.args);
  return policy && forRequester(policy, turn, settings);
}

/** An app never approves, so what would be the requester's decision goes to the admins, or to anyone. */
function forRequester(policy: Policy, { requester }: Turn, { admins }: Settings): Policy {
  const fallsToApp = requester.app && policy.approvers.length === 0;
  return fallsToApp ? { ...policy, approvers: admins, allowSelf: false } : policy;
}

/** For a card that is opened now, which it may be for a call that no policy covers. */
function policyOf(world: World, subject: Subject): Policy {
  return currentPolicy(world, subject) ?? forRequester(DEFAULT_POLICY, subject.turn, world.settings);
}

/** All must be met: those printed on the card, and today's, since settings change and replicas may differ. */
export function policiesOf(world: World, card: OpenCard): Policy[] {
  const { policies = [policyOf(world, card)] } = card.interaction;
  const current = currentPolicy(world, card);
  return current ? withPolicy(policies, current) : policies;
}

/** The approvers' channel to which this call's cards go, if they leave their conversation. */
export function routeOf(world: World, turn: Turn, call: Call): Address | undefined {
  const { channels } = policyOf(world, { turn, call });
  const route = channels.find(({ platform }) => platform === turn.place.platform) ?? channels[0];
  // A request made in the approvers' channel itself keeps its card in its thread.
  return route?.channel === turn.address.channel ? undefined : route;
}

export function openCard(
  change: Change,
  turn: Turn,
  call: Call,
  kind: Interaction["kind"],
  note?: string,
): void {
  updateApprovedCard(change, turn, call, "");
  const policy = policyOf(change, { turn, call });
  const route = routeOf(change, turn, call);
  const awaitsOthers = !isRequestersAlone([policy], turn.requester.id);
  const interaction: Interaction = {
    // After a failover the turn's keys come round again, maybe for another call than a posted card shows.
    id: newKey(turn, digest([turn.id, kind, call.tool, JSON.stringify(call.args)], 14)),
    kind,
    address: route ?? turn.address,
    routed: route !== undefined,
    openedAt: change.now,
    expiresAt: change.now + policy.expiresMs,
    remindAt: awaitsOthers ? change.now + Math.min(policy.expiresMs / 2, LATEST_REMINDER_MS) : undefined,
    votes: [],
    note,
  };
  call.interaction = interaction;
  setCallState(change, turn, call, kind === "unknown" ? "unknown" : "waiting");
  showCard(change, { turn, call, interaction });
  listenTo(change, turn.requester.id);

  const needsOthers = policy.quorum > 1 || !mayDecide(policy, turn.requester.id, turn.requester);
  if (route) {
    const matter =
      kind === "unknown"
        ? `I can't tell whether ${code(call.tool)} ran`
        : `${code(call.tool)} needs approval`;
    const where = route.platform === turn.place.platform ? `<#${route.channel}>` : "the approvers' channel";
    tell(change, turn, `${matter}, so I've asked in ${where}. Say \`stop\` to cancel.`);
  } else if (turn.place.direct && needsOthers) {
    const fix =
      "Say `stop` and ask in a channel with them, or have an admin give this tool an approvers' `channel`.";
    tell(change, turn, `This needs other people's approval, and they can't see this DM. ${fix}`);
  }
}

export function showCard(change: Change, card: OpenCard): void {
  const policies = policiesOf(change, card);
  if (card.interaction.kind !== "question") card.interaction.policies = policies;
  const content = liveCard(change, card, policies);
  send(change, card.interaction.id, card.interaction.address, content, { keep: true });
  change.events.push({ type: "card", ...card, content });
}

/** For a call that will not run on this card. One that was approved then says so too. */
export function closeCard(change: Change, turn: Turn, call: Call, footer: string): void {
  const { interaction } = call;
  if (interaction) showClosed(change, { turn, call, interaction }, footer);
  else updateApprovedCard(change, turn, call, footer);
  call.interaction = undefined;
}

/** Takes the buttons off, but keeps the card in the outbox until its call has ended. */
export function markApproved(change: Change, card: OpenCard, footer: string, remark: string): void {
  showClosed(change, card, [footer, remark].join(" ").trim(), { keep: true });
  card.call.approved = { interaction: card.interaction, footer };
  card.call.interaction = undefined;
}

/** Gives an approved card its last words, in place of any remark that it had. */
export function updateApprovedCard(change: Change, turn: Turn, call: Call, remark: string): void {
  if (!call.approved) return;
  const { interaction, footer } = call.approved;
  call.approved = undefined;
  showClosed(change, { turn, call, interaction }, [footer, remark].join(" ").trim());
}

function showClosed(change: Change, card: OpenCard, footer: string, options?: { keep: boolean }): void {
  const content = closedCard(change, card, footer);
  if (isDeepStrictEqual(findInOutbox(change, card.interaction.id)?.content, content)) {
    release(change, card.interaction.id);
    return;
  }
  revise(change, card.interaction.id, content, options);
  change.events.push({ type: "card", ...card, content });
}

export function remind(change: Change, card: OpenCard): void {
  card.interaction.remindAt = undefined;
  const content = reminderCard(change, card, policiesOf(change, card));
  send(change, newKey(card.turn), card.interaction.address, content);
}
