import { ASK_USER } from "../../ports/tools.js";
import { code } from "../../util/wording.js";
import { currentPolicy, openCard, updateApprovedCard } from "../approvals/interactions.js";
import { isMet, policyFor } from "../approvals/policy.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { settleCall } from "./calls.js";
import type { Call } from "./state.js";
import { mayRepeatUnknown } from "./unknown-outcomes.js";

const EARLIER_WRITE_FAILED = "Not run: an earlier write did not succeed. Call again if still wanted.";

const QUESTION_FIRST = "Not run: a question came first. Call again if the answer allows it.";

/** Puts a card in front of every call that may not run without a person. */
export function gateCalls(change: Change, turn: Turn): void {
  let afterQuestion = false;
  let afterFailedWrite = false;
  for (const call of turn.calls) {
    const isWrite = call.effect === "write";
    if (call.state === "ready" && call.approvers.length === 0) {
      // Otherwise the answer would start it, whatever the answer was.
      if (isWrite && afterQuestion) settleCall(change, turn, call, "skipped", QUESTION_FIRST);
      else gateCall(change, turn, call, isWrite && afterFailedWrite);
    } else if (call.state === "ready" && !call.attemptId && isOutgrown(change, turn, call)) {
      updateApprovedCard(change, turn, call, "Not run: its policy has changed since, so I've asked again.");
      call.approvers = [];
      openCard(change, turn, call, "approval");
    }
    // A plan says itself what depends on its steps.
    if (call.stepId) continue;
    const { outcome = "ok" } = call.result ?? {};
    afterQuestion ||= call.tool === ASK_USER;
    afterFailedWrite ||= isWrite && outcome !== "ok" && outcome !== "confirmed";
  }
}

function gateCall(change: Change, turn: Turn, call: Call, lacksPrecursor: boolean): void {
  const traits = change.tools.traits(call.tool);
  const { tool, args } = call;
  if (tool === ASK_USER) {
    openCard(change, turn, call, "question");
  } else if (mayRepeatUnknown(change, tool)) {
    openCard(
      change,
      turn,
      call,
      "approval",
      `An earlier ${code(tool)} here may have run. This could repeat it.`,
    );
  } else if (traits && policyFor(traits, args) && !traits.isWaived?.(args, change.conversation.workingSet)) {
    openCard(change, turn, call, "approval");
  } else if (lacksPrecursor) {
    // Nobody will look at this write, so it must not go ahead as if the one before had happened.
    settleCall(change, turn, call, "skipped", EARLIER_WRITE_FAILED);
  }
}

/** It was approved, and today's settings ask for more. */
function isOutgrown(change: Change, turn: Turn, call: Call): boolean {
  const policy = currentPolicy(change, { turn, call });
  return policy !== undefined && !isMet(policy, turn.requester.id, call.approvers);
}
