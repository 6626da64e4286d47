import type { Address } from "../../ports/events.js";
import { DEFAULT_POLICY, type Policy } from "../../ports/settings.js";
import { code } from "../../util/wording.js";
import type { Call } from "../calls/state.js";
import { newKey, revise, send, tell } from "../delivery/outbox.js";
import { type Change, listenTo, setCallState, type World } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { closedCard, liveCard, reminderCard } from "./cards.js";
import type { OpenCard } from "./open-cards.js";
import { isRequestersAlone, mayDecide, policyFor } from "./policy.js";
import type { Interaction } from "./state.js";

const LATEST_REMINDER_MS = 4 * 3_600_000;

/** Read from today's settings each time, so that a card never outlives the policy behind it. */
export function policyOf(
  { tools, settings }: World,
  { turn, call }: Pick<OpenCard, "turn" | "call">,
): Policy {
  const traits = tools.traits(call.tool);
  const policy = (traits && policyFor(traits, call.args)) ?? DEFAULT_POLICY;
  // An app never approves, so what would be the requester's decision goes to the admins, or to anyone.
  const fallsToApp = turn.requester.app && policy.approvers.length === 0;
  return fallsToApp ? { ...policy, approvers: settings.admins, allowSelf: false } : policy;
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
  const policy = policyOf(change, { turn, call });
  const route = routeOf(change, turn, call);
  const awaitsOthers = !isRequestersAlone(policy, turn.requester.id);
  const interaction: Interaction = {
    id: newKey(turn),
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
  const content = liveCard(change.conversationId, card, policyOf(change, card));
  send(change, card.interaction.id, card.interaction.address, content, { keep: true });
  change.events.push({ type: "card", ...card, content });
}

export function closeCard(change: Change, turn: Turn, call: Call, footer: string): void {
  const { interaction } = call;
  if (!interaction) return;
  const content = closedCard({ turn, call, interaction }, footer);
  revise(change, interaction.id, content);
  change.events.push({ type: "card", turn, call, interaction, content });
  call.interaction = undefined;
}

export function remind(change: Change, card: OpenCard): void {
  card.interaction.remindAt = undefined;
  const content = reminderCard(card, policyOf(change, card), change.now);
  send(change, newKey(card.turn), card.interaction.address, content);
}
