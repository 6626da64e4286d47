import { describeConditions } from "../../agent/approvals/rule-wording.js";
import { type ApprovalRule, DEFAULT_UNDO_MS } from "../../ports/settings.js";
import type { CardParts } from "../../tools/cards/traits.js";
import { period } from "../../util/wording.js";

/** In plain words, each only where the tool has it. */
export type Explanations = Partial<Record<keyof CardParts | "totals" | "grants", string>>;

export function explain({ title, preview, subject, undo }: CardParts, rules: ApprovalRule[]): Explanations {
  const all: Explanations = {
    title:
      typeof title === "function"
        ? "Its code writes the card's headline."
        : title && `The card is headed "${title}".`,
    preview: preview && explainPreview(preview),
    subject: subject && explainSubject(subject),
    totals: rules.flatMap(explainTotal).join(" "),
    grants: rules.flatMap((rule) => explainGrant(rule, rules.length > 1)).join(" "),
    undo: undo && explainUndo(undo),
  };
  return Object.fromEntries(Object.entries(all).filter(([, text]) => text));
}

function explainPreview(preview: NonNullable<CardParts["preview"]>): string {
  const shown = typeof preview === "function" ? "what its code looks up" : `the result of ${asCall(preview)}`;
  return `The card shows ${shown}. If that differs just before the call runs, the card comes back.`;
}

function explainSubject(subject: NonNullable<CardParts["subject"]>): string {
  const same = typeof subject === "function" ? "thing, as its code names it," : subject.join(" and ");
  return same && `Only one call for the same ${same} can wait or run.`;
}

function explainTotal(rule: ApprovalRule): string[] {
  if (!rule.whenTotal) return [];
  const total = describeConditions({ ...rule, when: [] });
  const only = describeConditions({ ...rule, whenTotal: undefined });
  const counted = `this call and those that ran or wait${only && `, where ${only}`}`;
  return [`A rule applies once ${total}, counting ${counted}.`];
}

function explainGrant(rule: ApprovalRule, hasOtherRules: boolean): string[] {
  const { policy } = rule;
  if (policy === "never" || !policy.grantMs) return [];
  const who = policy.quorum > 1 ? `${policy.quorum} approvers together` : "An approver";
  const condition = describeConditions(rule);
  const limits = [condition && `where ${condition}`, hasOtherRules && "that no other rule decides"].filter(
    Boolean,
  );
  const calls = ["calls", limits.join(" and ")].join(" ").trim();
  return [`${who} can allow ${calls} for ${period(policy.grantMs)}, for one requester in one thread.`];
}

function explainUndo({ withinMs = DEFAULT_UNDO_MS, ...call }: NonNullable<CardParts["undo"]>): string {
  return `For ${period(withinMs)}, the finished card offers ${asCall(call)}, under that tool's own policy.`;
}

function asCall({ tool, args }: Pick<NonNullable<CardParts["undo"]>, "tool" | "args">): string {
  if (typeof args === "function") return `${tool} with arguments from its code`;
  return [tool, ...Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`)].join(" ");
}
