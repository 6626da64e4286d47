import { ASK_USER, WITHDRAW } from "../../ports/tools.js";
import { code } from "../../util/wording.js";
import { revertEdit } from "../approvals/edits.js";
import { openCard } from "../approvals/interactions.js";
import { pointToHolder, withdrawEarlier } from "../intents/corrections.js";
import type { Standing } from "../intents/state.js";
import { type Change, findCall } from "../runtime/change.js";
import type { CallReviewed } from "../runtime/inputs.js";
import type { Turn } from "../turn/state.js";
import { settleCall } from "./calls.js";
import { gate } from "./gate.js";
import { askAgain, sendToReview } from "./reviewing.js";
import type { Call, Review } from "./state.js";
import { mayRepeatUnknown, PLEASE_CHECK } from "./unknown-outcomes.js";

// Carries out what the gate decides.

const EARLIER_WRITE_FAILED = "Not run: an earlier write did not succeed. Call again if still wanted.";
const QUESTION_FIRST = "Not run: a question came first. Call again if the answer allows it.";

/** Holds back every call that may not run as it stands. */
export function gateCalls(change: Change, turn: Turn): void {
  let afterQuestion = false;
  let afterFailedWrite = false;
  for (const call of turn.calls) {
    const isWrite = call.effect === "write";
    const isUnsigned = isWrite && call.approvers.length === 0;
    if (call.state === "ready" && !call.need) {
      if (call.tool === ASK_USER) openCard(change, turn, call, "question");
      else if (call.tool === WITHDRAW) withdrawEarlier(change, turn, call);
      // Otherwise the answer would start it, whatever the answer was.
      else if (isUnsigned && afterQuestion) settleCall(change, turn, call, "skipped", QUESTION_FIRST);
      // Nobody will look at this write, so it must not go ahead as if the one before had happened.
      else if (passesGate(change, turn, call) && isUnsigned && afterFailedWrite)
        settleCall(change, turn, call, "skipped", EARLIER_WRITE_FAILED);
    }
    // A plan says itself what depends on its steps.
    if (call.stepId) continue;
    const { outcome = "ok" } = call.result ?? {};
    afterQuestion ||= call.tool === ASK_USER;
    afterFailedWrite ||= isWrite && outcome !== "ok" && outcome !== "confirmed";
  }
}

/** For a call that is ready. If it may not run, it is no longer ready afterwards. */
export function passesGate(change: Change, turn: Turn, call: Call, latest?: Review): boolean {
  if (latest)
    call.review = {
      ...(call.review ?? { repeats: [] }),
      totals: highest(call.review?.totals, latest.totals),
    };
  const verdict = gate(change, turn, call, latest);
  if (verdict.action === "refuse") pointToHolder(change, turn, call, verdict.holder);
  else if (verdict.action === "ask_again") askAgain(change, turn, call, verdict.reason);
  else if (verdict.action !== "run") sendToReview(change, turn, call);
  else if (call.approvers.length === 0) call.grant = verdict.grant;
  return verdict.action === "run";
}

/** A total that has shrunk must not hand a signed call to a rule with other approvers. */
function highest(signed: Standing["totals"] = {}, latest: Standing["totals"]): Standing["totals"] {
  return Object.fromEntries(
    Object.entries(latest).map(([key, total]) => [key, Math.max(total, signed[key] ?? 0)]),
  );
}

export function takeReview(change: Change, { callId, round, review }: CallReviewed): void {
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || call?.state !== "in_review" || call.round !== round) return;
  call.review = review;
  const verdict = gate(change, turn, call);
  if (verdict.action === "refuse" && revertEdit(change, turn, call)) return;
  if (verdict.action === "refuse") pointToHolder(change, turn, call, verdict.holder);
  else if (verdict.action === "run") call.state = "ready";
  else if (verdict.action !== "ask" || !review.isForCard) sendToReview(change, turn, call);
  else ask(change, turn, call, verdict.reasons);
}

function ask(change: Change, turn: Turn, call: Call, reasons: string[]): void {
  call.reasons = reasons;
  call.grant = undefined;
  if (call.unknownAttempts.length > 0) {
    openCard(change, turn, call, "unknown", `An earlier try has no result. ${PLEASE_CHECK}`);
  } else if (mayRepeatUnknown(change, call.tool)) {
    openCard(
      change,
      turn,
      call,
      "approval",
      `An earlier ${code(call.tool)} here may have run. This could repeat it.`,
    );
  } else openCard(change, turn, call, "approval");
}
