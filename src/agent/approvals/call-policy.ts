import type { Address } from "../../ports/events.js";
import { type ApprovalRule, DEFAULT_POLICY, type Policy, type Settings } from "../../ports/settings.js";
import type { Member } from "../../ports/tools.js";
import { totalKey } from "../intents/keys.js";
import type { World } from "../runtime/change.js";
import { threadOf } from "../turn/state.js";
import type { CardView, Requested } from "./open-cards.js";
import { isRequestersAlone, mayDecide, ruleFor, withPolicy } from "./policy.js";

// What today's settings ask of one call.

type Rules = Pick<World, "settings" | "tools">;

export function currentRule({ tools }: Rules, requested: Requested): ApprovalRule | undefined {
  const { call } = requested;
  const traits = tools.traits(call.tool);
  return traits && ruleFor(traits, call.args, (rule) => call.review?.totals[totalKey(rule, requested)]);
}

/** Undefined if it may run at once. */
export function currentPolicy(world: Rules, requested: Requested): Policy | undefined {
  const { policy = "never" } = currentRule(world, requested) ?? {};
  return policy === "never" ? undefined : fitted(policy, requested, world.settings);
}

/** For a card that is opened now, which it may be for a call that no policy covers. */
export function policyOf(world: Rules, requested: Requested): Policy {
  return currentPolicy(world, requested) ?? fitted(DEFAULT_POLICY, requested, world.settings);
}

function fitted(given: Policy, { turn, call }: Requested, { admins }: Settings): Policy {
  // An app never approves, so what would be the requester's decision goes to the admins, or to anyone.
  const fallsToApp = turn.requester.app && given.approvers.length === 0;
  const policy = fallsToApp ? { ...given, approvers: admins, allowSelf: false } : given;
  const editors = [...new Set(call.edits?.map(({ by }) => by.id))].filter((id) => id !== turn.requester.id);
  return policy.allowSelf || editors.length === 0 ? policy : { ...policy, editors };
}

/** All must be met: those printed on the card, and today's, since settings change and replicas may differ. */
export function policiesOf(world: Rules, card: CardView): Policy[] {
  const { policies = [policyOf(world, card)] } = card.interaction;
  const current = currentPolicy(world, card);
  return current ? withPolicy(policies, current) : policies;
}

/** They can sign it. */
export function hasSay(world: Rules, card: CardView, person: Member): boolean {
  return policiesOf(world, card).some((policy) => mayDecide(policy, card.turn.requester.id, person));
}

/** They can sign it, or wrote it. That is enough to deny it, edit it or ask for its undoing. */
export function isParty(world: Rules, card: CardView, person: Member): boolean {
  const authors = [card.turn.requester, ...(card.call.edits ?? []).map(({ by }) => by)];
  return authors.some(({ id }) => id === person.id) || hasSay(world, card, person);
}

/** The approvers' channel to which this call's cards go, if they leave their conversation. */
export function routeOf(world: Rules, requested: Requested): Address | undefined {
  const { channels } = policyOf(world, requested);
  const address = threadOf(requested.turn);
  const route = channels.find(({ platform }) => platform === address.platform) ?? channels[0];
  // A request made in the approvers' channel itself keeps its card in its thread.
  return route?.channel === address.channel ? undefined : route;
}

/** A private turn's card stays private, unless others must sign it. */
export function cardAddress(world: Rules, requested: Requested): Address {
  const { turn } = requested;
  const isOwn = isRequestersAlone([policyOf(world, requested)], turn.requester.id);
  return routeOf(world, requested) ?? (isOwn ? turn.address : threadOf(turn));
}
