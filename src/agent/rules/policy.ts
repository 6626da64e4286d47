import type { Json, JsonObject } from "../ports/json.js";
import { type Condition, DEFAULT_POLICY, type Policy } from "../ports/settings.js";
import type { Member, ToolTraits } from "../ports/tools.js";
import { isAmong } from "./access.js";

/** The policy that a call must meet, or undefined if it may run at once. */
export function policyFor(traits: ToolTraits, args: JsonObject): Policy | undefined {
  const rule = traits.approval.find(({ when }) => when.every((condition) => holds(condition, args)));
  if (rule) return rule.policy === "never" ? undefined : rule.policy;
  return traits.effect === "write" ? DEFAULT_POLICY : undefined;
}

export function mayDecide(policy: Policy, requesterId: string, person: Member): boolean {
  const isRequester = person.id === requesterId;
  if (isRequester && !policy.allowSelf) return false;
  if (policy.approvers.length > 0) return isAmong(person, policy.approvers);
  return policy.allowSelf ? isRequester : !person.guest;
}

/** Nobody but the requester has a say. */
export function isRequestersAlone(policy: Policy, requesterId: string): boolean {
  return policy.allowSelf && policy.approvers.every((id) => id === requesterId);
}

function holds(condition: Condition, args: JsonObject): boolean {
  const value = condition.path.reduce<Json | undefined>(child, args);
  if ("in" === condition.test || "notIn" === condition.test) {
    const listed = condition.value.some((candidate) => asText(candidate) === asText(value));
    return listed === (condition.test === "in");
  }
  // An amount held as "150" must not slip under `gt: 100`.
  const number = typeof value === "string" && value.trim() ? Number(value) : value;
  if (typeof number !== "number" || typeof condition.value !== "number") return false;
  const bound = condition.value;
  return { gt: number > bound, gte: number >= bound, lt: number < bound, lte: number <= bound }[
    condition.test
  ];
}

function child(parent: Json | undefined, key: string): Json | undefined {
  if (typeof parent !== "object" || parent === null || !Object.hasOwn(parent, key)) return undefined;
  return (parent as JsonObject)[key];
}

/** YAML's `4521` and an argument's `"4521"` are the same value. */
function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}
