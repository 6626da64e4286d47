import { type ApprovalRule, type Condition, DEFAULT_POLICY, type Policy } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import { WEB_PREFIX } from "../../web/platform.js";

const SIGNS = { gt: ">", gte: ">=", lt: "<", lte: "<=", in: "is", notIn: "is not" };

/** A tool's rules, with the one that its effect implies for the calls that they leave. */
export function rulesOf({ approval, effect }: ToolTraits): ApprovalRule[] {
  const last = approval.findIndex(({ when }) => when.length === 0);
  if (last !== -1) return approval.slice(0, last + 1);
  return [...approval, { when: [], policy: effect === "write" ? DEFAULT_POLICY : "never" }];
}

/** Whoever asks may also say yes. */
export function isSelfApproved({ policy }: ApprovalRule): boolean {
  return policy !== "never" && policy.allowSelf && policy.approvers.length === 0;
}

/** Whoever holds the API's token can give any name, and so could make up this quorum alone. */
export function isMetByApiToken({ policy }: ApprovalRule): boolean {
  if (policy === "never" || policy.channels.length > 0) return false;
  return (
    policy.approvers.length === 0 ||
    policy.approvers.filter((id) => id.startsWith(WEB_PREFIX)).length >= policy.quorum
  );
}

export function describeRules(rules: ApprovalRule[]): string {
  const described = rules.map(({ when, policy }, index) => {
    const who = policy === "never" ? "no approval" : describePolicy(policy);
    if (when.length > 0) return `${who} if ${when.map(describeCondition).join(" and ")}`;
    return index > 0 ? `otherwise ${who}` : who;
  });
  return described.join("; ");
}

function describePolicy({ approvers, quorum, allowSelf, channels }: Policy): string {
  const others = quorum > 1 ? `any ${quorum} others` : "anyone else";
  const unnamed = allowSelf ? "the requester" : others;
  const count = approvers.length > 1 || quorum > 1 ? `${quorum} of ` : "";
  const named = `${count}${approvers.join(", ")}${allowSelf ? "" : " (not the requester)"}`;
  const where = channels.length > 0 ? ` in ${channels.map(({ channel }) => channel).join(" or ")}` : "";
  return `approved by ${approvers.length > 0 ? named : unnamed}${where}`;
}

function describeCondition({ path, test, value }: Condition): string {
  const values = [value].flat().map((each) => (each === null ? "empty" : JSON.stringify(each)));
  return `${path.join(".")} ${SIGNS[test]} ${values.join(" or ")}`;
}
