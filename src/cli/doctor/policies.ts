import type { ApprovalRule, Condition, Policy } from "../../agent/ports/settings.js";
import { DEFAULT_POLICY } from "../../agent/ports/settings.js";
import type { ToolTraits } from "../../agent/ports/tools.js";

const SIGNS = { gt: ">", gte: ">=", lt: "<", lte: "<=", in: "is", notIn: "is not" };

/** A tool's rules, with the one that its effect implies for the calls that they leave. */
export function rulesOf({ approval, effect }: ToolTraits): ApprovalRule[] {
  if (approval.some(({ when }) => when.length === 0)) return approval;
  return [...approval, { when: [], policy: effect === "write" ? DEFAULT_POLICY : "never" }];
}

/** Whoever asks may also say yes. */
export function isSelfApproved({ policy }: ApprovalRule): boolean {
  return policy !== "never" && policy.allowSelf && policy.approvers.length === 0;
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
