import { clip } from "../../util/text.js";
import type { CallOutcome } from "./audit.js";
import type { Proposal } from "../runtime/inputs.js";
import { ASK_USER } from "../../ports/tools.js";
import { policyFor } from "../approvals/policy.js";
import { type Call, hasNews, type Turn } from "../runtime/conversation.js";
import { code, duration } from "../../util/wording.js";
import { closeCard, openCard } from "../approvals/interactions.js";
import { type Change, setCallState } from "../runtime/change.js";
import { isInDoubt, noteDoubt } from "./unknown-outcomes.js";
import { notice, revise } from "../delivery/outbox.js";
import { auditRecord, recordAction } from "../memory/record.js";

export const NEW_MESSAGE_FIRST = "Not run: a new message came first. Read it, then decide again.";
const EARLIER_WRITE_FAILED = "Not run: an earlier write did not succeed. Call again if still wanted.";
const QUESTION_FIRST = "Not run: a question came first. Call again if the answer allows it.";

export function propose(change: Change, turn: Turn, proposals: Proposal[]): void {
  for (const proposal of proposals) {
    const call = addCall(change, turn, proposal);
    const isHeldBack = hasNews(turn) && (call.effect === "write" || call.tool === ASK_USER);
    if ("problem" in proposal) settleCall(change, turn, call, "invalid", proposal.problem);
    else if (isHeldBack) settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
  }
}

export function addCall(change: Change, turn: Turn, proposal: Proposal): Call {
  const traits = change.tools.traits(proposal.tool);
  turn.used.calls += 1;
  const call: Call = {
    id: `${turn.id}-${turn.used.calls}`,
    requestId: proposal.requestId,
    tool: clip(proposal.tool, 64),
    args: "args" in proposal ? proposal.args : {},
    effect: traits?.effect ?? "read",
    fingerprint: traits?.fingerprint ?? "",
    secrets: traits?.secrets ?? [],
    state: "ready",
    approvers: [],
    round: 0,
    unknownAttempts: [],
    requestedAt: change.now,
  };
  turn.calls.push(call);
  setCallState(change, turn, call, "ready");
  return call;
}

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
  } else if (isInDoubt(change, tool)) {
    openCard(
      change,
      turn,
      call,
      "approval",
      `An earlier ${code(tool)} here may have run. This could repeat it.`,
    );
  } else if (traits && policyFor(traits, args) && !traits.isWaived?.(args, change.conversation.desk)) {
    openCard(change, turn, call, "approval");
  } else if (lacksPrecursor) {
    // Nobody will look at this write, so it must not go ahead as if the one before had happened.
    settleCall(change, turn, call, "skipped", EARLIER_WRITE_FAILED);
  }
}

export function settleCall(change: Change, turn: Turn, call: Call, outcome: CallOutcome, text: string): void {
  endProgress(change, call);
  call.result = { outcome, text };
  setCallState(change, turn, call, "done");
  const record = auditRecord(turn, call, outcome, change.now);
  change.audit.push(record);
  // Of an idempotent write that has succeeded, nothing more needs knowing.
  const isMoot = outcome === "ok" && change.tools.traits(call.tool)?.idempotent;
  if (call.unknownAttempts.length > 0 && !isMoot) noteDoubt(change, turn, call, record);
  recordAction(change, turn, call);
}

/** Ends a call that has a card, or has not started, without running it. */
export function dropCall(
  change: Change,
  turn: Turn,
  call: Call,
  outcome: CallOutcome,
  footer: string,
  reason: string,
): void {
  // Closing the card of a write that may have run does not make it one that did not.
  const mayHaveRun = call.unknownAttempts.length > 0;
  closeCard(change, turn, call, footer);
  if (mayHaveRun) {
    settleCall(
      change,
      turn,
      call,
      "unknown",
      `It is unknown whether this ran; ${reason} Do not repeat it unless asked.`,
    );
  } else settleCall(change, turn, call, outcome, `Not run: ${reason}`);
}

export function endProgress(change: Change, call: Call): void {
  if (!call.progressKey) return;
  const elapsed = call.startedAt === undefined ? "" : ` after ${duration(change.now - call.startedAt)}`;
  revise(change, call.progressKey, notice(`${code(call.tool)} ended${elapsed}.`));
  call.progressKey = undefined;
}
