import { ASK_USER, type ToolTraits, type Undo } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { outcomeRemark } from "../approvals/footers.js";
import { closeCard, refreshSiblings, updateApprovedCard } from "../approvals/interactions.js";
import { unlink } from "../guard/links.js";
import { repeatKey } from "../intents/keys.js";
import { releaseClaims } from "../intents/releases.js";
import { recordAction } from "../memory/record.js";
import { type Change, setCallState } from "../runtime/change.js";
import type { Proposal } from "../runtime/inputs.js";
import { noteEnded } from "../timeline/transitions.js";
import { hasNews, isPrivate, type Turn } from "../turn/state.js";
import { offerUndo } from "../undo/offers.js";
import type { CallOutcome } from "./audit.js";
import { auditRecord } from "./audit-record.js";
import type { Call } from "./state.js";
import { noteUnknownOutcome } from "./unknown-outcomes.js";

export const NEW_MESSAGE_FIRST = "Not run: a new message came first. Read it, then decide again.";
export function propose(change: Change, turn: Turn, proposals: Proposal[]): void {
  for (const proposal of proposals) {
    const call = addCall(change, turn, proposal);
    const isHeldBack = hasNews(turn) && (call.effect === "write" || call.tool === ASK_USER);
    if ("problem" in proposal) settleCall(change, turn, call, "invalid", proposal.problem);
    else if (isHeldBack) settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
  }
}

export function addCall(change: Change, turn: Turn, proposal: Proposal): Call {
  turn.used.calls += 1;
  const call = newCall(turn, proposal, change.tools.traits(proposal.tool), change.now);
  turn.calls.push(call);
  setCallState(change, turn, call, "ready");
  return call;
}

export function newCall(turn: Turn, proposal: Proposal, traits: ToolTraits | undefined, now: number): Call {
  return {
    id: `${turn.id}-${turn.used.calls}`,
    requestId: proposal.requestId,
    // A name that the model made up is its own text, and names are logged and listed.
    tool: !traits && isPrivate(turn) ? "(no such tool)" : clip(proposal.tool, 64),
    args: "args" in proposal ? proposal.args : {},
    given: "args" in proposal ? proposal.given : undefined,
    effect: traits?.effect ?? "read",
    fingerprint: traits?.fingerprint ?? "",
    secrets: traits?.secrets ?? [],
    exposure: turn.exposure?.length ? turn.exposure : undefined,
    isPrivate: isPrivate(turn) || undefined,
    owner: traits?.account && turn.requester.id,
    state: "ready",
    approvers: [],
    round: 0,
    unknownAttempts: [],
    requestedAt: now,
  };
}

export function settleCall(
  change: Change,
  turn: Turn,
  call: Call,
  outcome: CallOutcome,
  text: string,
  undo?: Undo,
): void {
  const card = call.approved?.interaction;
  const isSeenByOthers = (call.isPrivate && !card?.isPrivate) || (turn.account && card?.routed);
  const reason = isSeenByOthers ? "its requester has been told why." : call.exposure ? unlink(text) : text;
  if (undo && !("problem" in undo)) offerUndo(change, turn, call, undo);
  else updateApprovedCard(change, turn, call, outcomeRemark(outcome, reason, undo?.problem));
  call.result = { outcome, text };
  setCallState(change, turn, call, "done");
  noteEnded(turn, call);
  const record = auditRecord(turn, call, outcome, change.now);
  change.audit.push(record);
  // Of an idempotent write that has succeeded, nothing more needs knowing.
  const isMoot = outcome === "ok" && change.tools.traits(call.tool)?.idempotent;
  if (call.unknownAttempts.length > 0 && !isMoot) noteUnknownOutcome(change, turn, call, record);
  recordAction(change, turn, call);
  settleIntent(change, turn, call, outcome);
}

/** Tells the calls that are like this one how it ended. */
function settleIntent(change: Change, turn: Turn, call: Call, outcome: CallOutcome): void {
  if (outcome === "invalid") return;
  if (outcome === "ok" || call.unknownAttempts.length > 0) {
    if (call.effect === "write") turn.writes = [...(turn.writes ?? []), repeatKey(call)];
    if (turn.undoes) turn.undoes.outcome = outcome;
  } else {
    releaseClaims(change, turn, call);
    for (const other of [change.conversation, ...change.conversation.turns])
      other.forerunners &&= other.forerunners.filter(({ callId }) => callId !== call.id);
  }
  refreshSiblings(change, turn, call);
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

/** Its tool is gone, or is not the one that it was checked against. */
export function hasChanged({ tools }: Change, call: Call): boolean {
  const traits = tools.traits(call.tool);
  // A server that is slow to connect after a restart has not changed its tools.
  return !traits || (traits.fingerprint !== undefined && traits.fingerprint !== call.fingerprint);
}
