import { z } from "zod";
import { isObject } from "../ports/json.js";
import { type ApprovalRule, DEFAULT_POLICY, type Policy } from "../ports/settings.js";
import { conditions, TOTAL_EXAMPLE, total } from "./conditions.js";
import { duration } from "./durations.js";
import { byForm, flag, list, refuse, scalar, section, unlessEmpty, wholeNumber } from "./fields.js";
import { channelAddress, isSingleUser, person } from "./ids.js";
import { canMatch, canReachTotal, shadows } from "./rule-coverage.js";

const policyKeys = {
  approvers: list(person).default([]),
  quorum: wholeNumber().default(DEFAULT_POLICY.quorum),
  allowSelf: flag.default(DEFAULT_POLICY.allowSelf),
  expires: duration.default(DEFAULT_POLICY.expiresMs),
  grant: duration.optional(),
  channel: list(channelAddress)
    .refine(
      (channels) => new Set(channels.map(({ platform }) => platform)).size === channels.length,
      "has two channels on one platform. Keep at most one for each.",
    )
    .default([]),
};

function toPolicy(given: z.output<z.ZodObject<typeof policyKeys>>, context: z.RefinementCtx): Policy {
  const { approvers, quorum, allowSelf, expires, grant, channel } = given;
  if (approvers.length === 0 && allowSelf && quorum > 1) {
    const fix = "List approvers, or set allowSelf: false so that anyone else may approve.";
    refuse(context, `is ${quorum}, but only the requester may approve. ${fix}`, ["quorum"]);
  }
  if (approvers.length > 0 && approvers.length < quorum && approvers.every(isSingleUser)) {
    const fix = "Add approvers or lower the quorum.";
    refuse(context, `is ${quorum}, but only ${approvers.length} can approve. ${fix}`, ["quorum"]);
  }
  return {
    approvers,
    quorum,
    allowSelf,
    expiresMs: expires,
    channels: channel,
    ...(grant && { grantMs: grant }),
  };
}

const word = scalar<ApprovalRule["policy"]>("always, never, or a policy such as {quorum: 1}", (typed) => {
  if (typed.toLowerCase() === "always") return DEFAULT_POLICY;
  return typed.toLowerCase() === "never" ? "never" : undefined;
});

const policy = section(policyKeys).transform(toPolicy);

const matchKeys = { when: conditions, whenTotal: total.optional() };

const inlineRule = section({ ...matchKeys, ...policyKeys }).transform(
  ({ when, whenTotal, ...given }, context) => ({
    when,
    ...(whenTotal && { whenTotal }),
    policy: toPolicy(given, context),
  }),
);

const nestedRule = section(
  { ...matchKeys, approval: byForm((value) => (isObject(value) ? policy : word)) },
  "A policy's keys go either inside approval, or beside when with no approval.",
).transform(({ approval, ...match }) => ({ ...match, policy: approval }));

const rule = unlessEmpty(
  {
    when: "is empty, so the rule would take every call. Give it a condition, or remove it.",
    whenTotal: `is empty, so the rule would count nothing. Write ${TOTAL_EXAMPLE}, or indent its keys below it.`,
  },
  byForm<ApprovalRule>((value) => {
    if (!isObject(value)) return word.transform((always) => ({ when: [], policy: always }));
    return "approval" in value ? nestedRule : inlineRule;
  }),
);

/** One dash too many parts a condition from its policy, which then applies to other calls. */
const ruleList = z
  .array(z.unknown())
  .superRefine((items, context) => {
    for (const [index, item] of items.entries()) {
      const next = items[index + 1];
      const keys = isObject(item) ? Object.keys(item) : [];
      const isParted = isObject(next) && keys.every((key) => key in matchKeys && !(key in next));
      if (keys.length === 0 || !isParted) continue;
      const fix = "Remove the dash before the policy below it, or add approval: always.";
      refuse(context, `has a ${keys.join(" and a ")} with no policy. ${fix}`, [index]);
    }
  })
  .pipe(z.array(rule));

function refuseUnreachable(rules: ApprovalRule[], context: z.RefinementCtx): ApprovalRule[] {
  for (const [index, each] of rules.entries()) {
    const cause = whyUnreachable(each, rules.slice(0, index));
    if (cause) refuse(context, `can never apply: ${cause}`, [index]);
  }
  return rules;
}

function whyUnreachable(later: ApprovalRule, before: ApprovalRule[]): string | undefined {
  if (!canMatch(later.when)) return "no arguments meet all of its conditions. Correct its when.";
  if (!canReachTotal(later)) {
    return "no total that includes the call itself meets all of its tests. Correct its whenTotal.";
  }
  const earlier = before.findIndex((other) => shadows(other, later));
  const fix = "The first rule that matches decides, so put the narrower rule first.";
  return earlier === -1 ? undefined : `rule ${earlier + 1} takes every call that it matches. ${fix}`;
}

/** Every form of a tool's `approval`, as a list of rules. */
export const approval: z.ZodType<ApprovalRule[]> = byForm((value) =>
  Array.isArray(value) ? ruleList : rule.transform((only) => [only]),
).transform(refuseUnreachable);
