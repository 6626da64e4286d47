import { isDeepStrictEqual } from "node:util";
import { asText, type Json, type JsonObject, valueAt } from "../../ports/json.js";
import { type ApprovalRule, type Condition, DEFAULT_POLICY, type Policy } from "../../ports/settings.js";
import type { Member, ToolTraits } from "../../ports/tools.js";
import { isAmong } from "../access/rules.js";

/** A tool's rules, with the one that its effect implies for the calls that they leave. */
export function rulesOf({ approval, effect }: Pick<ToolTraits, "approval" | "effect">): ApprovalRule[] {
  const last = approval.findIndex(({ when, whenTotal }) => when.length === 0 && !whenTotal);
  if (last !== -1) return approval.slice(0, last + 1);
  return [...approval, { when: [], policy: effect === "write" ? DEFAULT_POLICY : "never" }];
}

export function meets(args: JsonObject, { when }: ApprovalRule): boolean {
  return when.every((condition) => holds(condition, valueAt(args, condition.path)));
}

/** The first rule that matches. One with a total does so only once that is known. */
export function ruleFor(
  traits: ToolTraits,
  args: JsonObject,
  totalFor: (rule: ApprovalRule) => number | undefined,
): ApprovalRule | undefined {
  return rulesOf(traits).find((rule) => {
    if (!meets(args, rule)) return false;
    const total = rule.whenTotal && totalFor(rule);
    return (
      rule.whenTotal?.bounds.every((bound) => total !== undefined && holds({ path: [], ...bound }, total)) ??
      true
    );
  });
}

/** Whatever its totals come to. */
export function mayNeedApproval(traits: ToolTraits, args: JsonObject): boolean {
  const matching = rulesOf(traits).filter((rule) => meets(args, rule));
  const deciding = matching.slice(0, matching.findIndex(({ whenTotal }) => !whenTotal) + 1);
  return deciding.some(({ policy }) => policy !== "never");
}

/** An argument that a rule compares with a bound or adds up, and that is there but no number. It could slip past the rule. */
export function uncomparable({ approval }: ToolTraits, args: JsonObject): string | undefined {
  const paths = approval.flatMap(({ when, whenTotal }) => [
    ...when.filter(({ test }) => test !== "in" && test !== "notIn").map(({ path }) => path),
    ...(whenTotal?.of ? [whenTotal.of] : []),
  ]);
  const isOdd = (value: Json | undefined): boolean =>
    value !== undefined && value !== null && !Number.isFinite(asNumber(value));
  return paths.find((path) => isOdd(valueAt(args, path)))?.join(".");
}

export function mayDecide(policy: Policy, requesterId: string, person: Member): boolean {
  const isRequester = person.id === requesterId;
  if (person.app || (isRequester && !policy.allowSelf) || policy.editors?.includes(person.id)) return false;
  if (policy.approvers.length > 0) return isAmong(person, policy.approvers);
  return policy.allowSelf ? isRequester : !person.guest;
}

/** Nobody but the requester has a say. */
export function isRequestersAlone(policies: Policy[], requesterId: string): boolean {
  return policies.every(
    ({ allowSelf, approvers }) => allowSelf && approvers.every((id) => id === requesterId),
  );
}

export function votesFor(policy: Policy, requesterId: string, voters: Member[]): Member[] {
  return voters.filter((voter) => mayDecide(policy, requesterId, voter));
}

export function isMet(policy: Policy, requesterId: string, voters: Member[]): boolean {
  return votesFor(policy, requesterId, voters).length >= policy.quorum;
}

/** Adds a policy that must be met too, unless the same people already need as large a quorum. */
export function withPolicy(policies: Policy[], added: Policy): Policy[] {
  const isAlike = ({ approvers, allowSelf }: Policy): boolean =>
    allowSelf === added.allowSelf && isDeepStrictEqual(approvers.toSorted(), added.approvers.toSorted());
  if (policies.some((policy) => isAlike(policy) && policy.quorum >= added.quorum)) return policies;
  return [...policies.filter((policy) => !isAlike(policy)), added];
}

export function holds(condition: Condition, value: Json | undefined): boolean {
  switch (condition.test) {
    case "in":
      return condition.value.map(asText).includes(asText(value));
    case "notIn":
      return !condition.value.map(asText).includes(asText(value));
    case "gt":
      return asNumber(value) > condition.value;
    case "gte":
      return asNumber(value) >= condition.value;
    case "lt":
      return asNumber(value) < condition.value;
    case "lte":
      return asNumber(value) <= condition.value;
  }
}

/** An amount held as "150" must not slip under `gt: 100`. */
export function asNumber(value: Json | undefined): number {
  return Number(asText(value).trim() || Number.NaN);
}
