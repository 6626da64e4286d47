import { describeConditions } from "../../agent/approvals/rule-wording.js";
import type { ApprovalRule, Policy } from "../../ports/settings.js";
import { WEB_PREFIX } from "../../web/platform.js";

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
  const described = rules.map((rule, index) => {
    const { policy } = rule;
    const condition = describeConditions(rule);
    const who = policy === "never" ? "no approval" : describePolicy(policy);
    if (condition) return `${who} if ${condition}`;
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
