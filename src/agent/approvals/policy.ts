import { isDeepStrictEqual } from "node:util";
import type { Json, JsonObject } from "../../ports/json.js";
import { type Condition, DEFAULT_POLICY, type Policy } from "../../ports/settings.js";
import type { Member, ToolTraits } from "../../ports/tools.js";
import { isAmong } from "../access/rules.js";

/** The policy that a call must meet, or undefined if it may run at once. */
export function policyFor(traits: ToolTraits, args: JsonObject): Policy | undefined {
  const isTrue = (condition: Condition): boolean => holds(condition, valueAt(args, condition.path));
  const rule = traits.approval.find(({ when }) => when.every(isTrue));
  if (rule) return rule.policy === "never" ? undefined : rule.policy;
  return traits.effect === "write" ? DEFAULT_POLICY : undefined;
}

/** An argument that a rule compares with a bound, and that is there but no number. It could slip past the rule. */
export function uncomparable({ approval }: ToolTraits, args: JsonObject): string | undefined {
  const bounds = approval.flatMap(({ when }) => when).filter(({ test }) => test !== "in" && test !== "notIn");
  const isOdd = (value: Json | undefined): boolean =>
    value !== undefined && value !== null && Number.isNaN(asNumber(value));
  return bounds.find(({ path }) => isOdd(valueAt(args, path)))?.path.join(".");
}

export function mayDecide(policy: Policy, requesterId: string, person: Member): boolean {
  const isRequester = person.id === requesterId;
  if (person.app || (isRequester && !policy.allowSelf)) return false;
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

const valueAt = (args: JsonObject, path: string[]): Json | undefined =>
  path.reduce<Json | undefined>(child, args);

function child(parent: Json | undefined, key: string): Json | undefined {
  if (typeof parent !== "object" || parent === null || !Object.hasOwn(parent, key)) return undefined;
  return (parent as JsonObject)[key];
}

/** YAML's `4521` and an argument's `"4521"` are the same value. */
function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}
