import type { Effects, ToolResult } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { code, literal } from "../../util/wording.js";
import { visible } from "../approvals/arguments.js";
import { cardAddress } from "../approvals/call-policy.js";
import { closeCard, openCard, showProgressOnCard, updateApprovedCard } from "../approvals/interactions.js";
import { postFile } from "../blobs/files.js";
import { tell } from "../delivery/outbox.js";
import { joinExposure } from "../guard/exposure.js";
import { unlink } from "../guard/links.js";
import { noteForerunner } from "../intents/forerunners.js";
import { LIMITS } from "../limits.js";
import { addToWorkingSet, emptyWorkingSet } from "../memory/working-set.js";
import { type Change, findCall, setCallState } from "../runtime/change.js";
import type { CallFinished, CallStarted, Proposal } from "../runtime/inputs.js";
import { closeNeed, isHeld, suspend } from "../suspension/needs.js";
import { countTime } from "../timeline/transitions.js";
import { isPrivate, type Turn } from "../turn/state.js";
import { announceWait } from "../turn/waits.js";
import { dropCall, hasChanged, propose, settleCall } from "./calls.js";
import { runnableCalls } from "./order.js";
import type { Call } from "./state.js";
import { PLEASE_CHECK, reportLateResult } from "./unknown-outcomes.js";
import { passesGate } from "./verdicts.js";

export function startCall(change: Change, { callId, attemptId, review }: CallStarted): void {
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || call?.state !== "ready" || !runnableCalls(turn).includes(call)) return;
  // The settings may have been reloaded while it waited for a slot.
  if (hasChanged(change, call) || !passesGate(change, turn, call, review)) return;
  call.attemptId = attemptId;
  call.startedAt = change.now;
  setCallState(change, turn, call, "started");
  if (call.approvers.length > 0) noteForerunner(change, turn, call);
}

export function showElapsed(
  change: Change,
  { callId, elapsedMs, progress }: { callId: string; elapsedMs?: number; progress?: string },
): void {
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || !call || !runnableCalls(turn).includes(call) || call.need) return;
  showProgressOnCard(change, turn, call, "Running…");
  if (elapsedMs === undefined) return;
  call.progress = { elapsedMs, words: progress ? unlink(visible(clip(progress, 200))) : undefined };
}

export function finishCall(change: Change, finished: CallFinished): void {
  const { attemptId, result } = finished;
  const { turn, call } = findCall(change, finished.callId) ?? {};
  if (turn && result.outside?.length) {
    // A source's name may come from the call's arguments, and is printed on other people's cards.
    const sources = call?.isPrivate ? [`the result of ${call.tool}`] : result.outside;
    turn.exposure = joinExposure(turn.exposure, sources);
  }
  // It has ended without waiting for the answer to its question.
  if (turn && call && isHeld(call) && attemptId === call.attemptId)
    closeNeed(change, turn, call, "It no longer waits for this.");
  if (!turn || !call || call.state === "done") {
    reportLateResult(change, finished);
  } else if (attemptId && call.unknownAttempts.includes(attemptId)) {
    takeLateResult(change, turn, call, attemptId, result);
  } else if (attemptId && attemptId === call.attemptId && call.state === "started") {
    if (result.status !== "unknown") countTime(change, turn, call.startedAt);
    if (call.lateSuccess !== undefined) takeEarlierSuccess(change, turn, call, attemptId, result);
    else if (result.status === "unknown") loseAttempt(change, turn, call, attemptId, result.text);
    else takeResult(change, turn, call, result);
    if (finished.unreplicated && !call.result) announceWait(change, turn, { on: "replica" });
  } else if (!attemptId && call.state === "ready") {
    call.startedAt ??= finished.startedAt;
    countTime(change, turn, finished.startedAt);
    takeResult(change, turn, call, result);
  }
}

export function retryCall(change: Change, turn: Turn, call: Call): void {
  call.round += 1;
  call.progress = undefined;
  setCallState(change, turn, call, "ready");
}

function takeResult(change: Change, turn: Turn, call: Call, result: ToolResult): void {
  const { status, text } = result;
  if (status !== "not_started") call.answer = undefined;
  if (status === "not_started" || status === "suspended") {
    call.attemptId = call.unknownAttempts.at(-1);
    if (turn.ending)
      dropCall(
        change,
        turn,
        call,
        "cancelled",
        "Not run: the request was ended early.",
        "the request was ended early.",
      );
    else if (result.need) suspend(change, turn, call, result.need);
    else {
      showProgressOnCard(change, turn, call, "");
      retryCall(change, turn, call);
    }
  } else if (status !== "ok" && call.unknownAttempts.length > 0) {
    askWhetherItRan(
      change,
      turn,
      call,
      `The latest try did nothing (${literal(clip(text, 200))}). The one before has no result.`,
    );
  } else {
    applyEffects(change, turn, result);
    const isUnreadableFile = status === "failed" && call.requestId === undefined && !call.stepId;
    if (isUnreadableFile) tell(change, turn, literal(text));
    if (status === "rate_limited" && !turn.command) tell(change, turn, text);
    settleCall(change, turn, call, status, text, result.undo);
    if (result.next) takePlace(change, turn, call, result.next);
  }
}

/** The call that was asked for follows its sign-in, and answers to the model in its place. */
function takePlace(change: Change, turn: Turn, signIn: Call, next: Proposal): void {
  propose(change, turn, [{ ...next, requestId: signIn.requestId }]);
  turn.calls.splice(turn.calls.indexOf(signIn), 1, ...turn.calls.splice(-1));
}

function applyEffects(
  change: Change,
  turn: Turn,
  { memory, workingSet, files = [], imageIds }: Effects,
): void {
  const { conversation } = change;
  change.journals.push(...(memory?.journals ?? []));
  if (memory?.shownIds) turn.factIds = [...new Set([...(turn.factIds ?? []), ...memory.shownIds])];
  if (memory?.forgot) turn.forgot = true;
  // What a private turn finds is not for the conversation's other requests.
  if (workingSet && isPrivate(turn))
    turn.workingSet = addToWorkingSet(turn.workingSet ?? emptyWorkingSet(), workingSet);
  else if (workingSet) conversation.workingSet = addToWorkingSet(conversation.workingSet, workingSet);
  if (workingSet?.sources) turn.found = [...(turn.found ?? []), ...workingSet.sources.map(({ id }) => id)];
  if (imageIds) turn.imageIds = [...new Set([...(turn.imageIds ?? []), ...imageIds])];
  for (const file of files) postFile(change, turn, file);
}

function loseAttempt(change: Change, turn: Turn, call: Call, attemptId: string, cause: string): void {
  call.unknownAttempts.push(attemptId);
  const isSafe = change.tools.traits(call.tool)?.idempotent && !turn.ending;
  if (isSafe && call.unknownAttempts.length < LIMITS.idempotentAttempts) retryCall(change, turn, call);
  else askWhetherItRan(change, turn, call, literal(clip(cause, 300)));
}

function askWhetherItRan(change: Change, turn: Turn, call: Call, cause: string): void {
  // The cause is the tool's own text, which stays with whoever asked.
  const isRouted = cardAddress(change, { turn, call }) !== turn.address;
  if (isRouted) tell(change, turn, cause);
  if (call.review) call.review.isOutdated = true;
  updateApprovedCard(change, turn, call, "Its outcome was unknown, so I've asked whether it ran.");
  openCard(change, turn, call, "unknown", isRouted ? PLEASE_CHECK : `${cause}\n${PLEASE_CHECK}`);
}

/** The result of an attempt that had been given up for lost. */
function takeLateResult(change: Change, turn: Turn, call: Call, attemptId: string, result: ToolResult): void {
  if (result.status === "unknown") return;
  const ran = result.status === "ok";
  call.unknownAttempts = call.unknownAttempts.filter((id) => id !== attemptId);
  if (call.state === "started") {
    if (ran) call.lateSuccess = result.text;
  } else if (ran || call.unknownAttempts.length === 0) {
    closeCard(change, turn, call, `Its result came late: ${ran ? "it ran" : "nothing was done"}.`);
    takeResult(change, turn, call, result);
  }
}

/** The latest attempt has ended, and an earlier one is now known to have succeeded. */
function takeEarlierSuccess(
  change: Change,
  turn: Turn,
  call: Call,
  attemptId: string,
  { status }: ToolResult,
): void {
  if (status === "unknown") call.unknownAttempts.push(attemptId);
  const second = status === "ok" ? "so it has run twice" : "and the second may have run too";
  if ((status === "ok" || status === "unknown") && !change.tools.traits(call.tool)?.idempotent) {
    tell(change, turn, `A late result shows that the first try at ${code(call.tool)} did run, ${second}.`);
  }
  settleCall(change, turn, call, "ok", call.lateSuccess ?? "");
}
