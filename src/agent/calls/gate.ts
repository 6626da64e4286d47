import type { ApprovalRule } from "../../ports/settings.js";
import { currentPolicy, currentRule } from "../approvals/call-policy.js";
import { isMet } from "../approvals/policy.js";
import { describeConditions } from "../approvals/rule-wording.js";
import { grantFor } from "../grants/grants.js";
import type { Grant } from "../grants/state.js";
import { guardReason } from "../guard/exposure.js";
import { repeatKey, totalKey, totalsOf } from "../intents/keys.js";
import type { Holder, Repeat } from "../intents/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import type { Call, Review } from "./state.js";
import { mayRepeatUnknown } from "./unknown-outcomes.js";

export type Verdict =
  | { action: "run"; grant?: Grant }
  /** Its claims must be taken before anything can be said. */
  | { action: "review" }
  | { action: "ask"; reasons: string[] }
  /** It was approved, and that no longer holds. */
  | { action: "ask_again"; reason: string }
  | { action: "refuse"; holder: Holder };

type Situation = Pick<Change, "settings" | "tools" | "now" | "conversation">;

/**
 * The one place that decides what a call needs, and why. The reasons are plain text, for cards, the
 * audit log and the console. `latest` is a review made just before a write would begin.
 */
export function gate(situation: Situation, turn: Turn, call: Call, latest?: Review): Verdict {
  const { review } = call;
  const holder = (latest ?? review)?.holder;
  if (holder) return { action: "refuse", holder };
  if (call.approvers.length > 0) {
    const reason = lapseOf(situation, turn, call, latest);
    return reason ? { action: "ask_again", reason } : { action: "run" };
  }
  const traits = situation.tools.traits(call.tool);
  if (!review && (traits?.subject || totalsOf({ turn, call }, traits).size > 0)) return { action: "review" };

  const rule = currentRule(situation, { turn, call });
  const isWaived = traits?.isWaived?.(call.args, situation.conversation.workingSet);
  const ruled = rule && rule.policy !== "never" && !isWaived ? rule : undefined;
  const guarded = guardReason(situation.settings, traits, call);
  const doubts = [
    ...(guarded ? [guarded] : []),
    ...(mayRepeatUnknown(situation, call.tool) ? [`an earlier ${call.tool} here may have run`] : []),
    ...(repeatsWrite(turn, call) ? ["an identical call came earlier in this request"] : []),
  ];
  if (doubts.length === 0 && call.askedAgain === undefined) {
    const grant = ruled && grantFor(situation, turn, call, ruled);
    if (!ruled || grant) return { action: "run", grant };
  }
  const reasons = [...doubts, ...(ruled ? [reasonFor(ruled, turn, call)] : [])];
  return {
    action: "ask",
    reasons: reasons.length > 0 ? reasons : ["an earlier version of it needed approval"],
  };
}

/** Why the votes for a call do not cover it any more. */
function lapseOf(
  situation: Situation,
  turn: Turn,
  call: Call,
  latest: Review | undefined,
): string | undefined {
  const { preview, repeats = [] } = call.review ?? {};
  if (latest && preview && latest.preview?.digest !== preview.digest) return "its preview has changed";
  const isUnwarned = ({ serial, hasRun }: Repeat): boolean =>
    hasRun && repeats.every((shown) => shown.isAlike || shown.serial < serial);
  if (latest?.repeats.some(isUnwarned)) return "an identical call has run";
  const policy = currentPolicy(situation, { turn, call });
  if (!policy || isMet(policy, turn.requester.id, call.approvers)) return undefined;
  return currentRule(situation, { turn, call })?.whenTotal ? "its total has grown" : "its policy has changed";
}

function reasonFor(rule: ApprovalRule, turn: Turn, call: Call): string {
  const conditions = describeConditions(rule, call.review?.totals[totalKey(rule, { turn, call })]);
  return conditions || (call.effect === "write" ? "it makes a change" : "this tool is set to ask first");
}

/** An identical write of the same request has run, may have, or is ahead of this one. */
function repeatsWrite({ calls, writes = [] }: Turn, call: Call): boolean {
  if (call.effect !== "write") return false;
  const ahead = calls
    .slice(
      0,
      calls.findIndex(({ id }) => id === call.id),
    )
    .filter(({ state, tool }) => state !== "done" && tool === call.tool);
  return [...writes, ...ahead.map(repeatKey)].includes(repeatKey(call));
}
