import { randomBytes } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { ToolResult } from "../../ports/tools.js";
import { NO_LONGER_NEEDED, pause } from "../../util/async.js";
import { refusalNow } from "../access/look-up.js";
import { useAccount } from "../accounts/privacy.js";
import { LIMITS, REPLICA_RETRY_MS } from "../limits.js";
import type { CallFinished, CallStarted } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import { askWhileRunning } from "../suspension/answers.js";
import type { Turn } from "../turn/state.js";
import { Progress } from "./progress.js";
import { invocationOf, reviewAgain } from "./review.js";
import type { Call } from "./state.js";

const LATE_RESULT_TRIES = 600;

export async function callTool(turn: Turn, call: Call, job: Job): Promise<void> {
  if (call.state === "started") {
    // It is marked as started, and not by us.
    const result: ToolResult = { status: "unknown", text: "I was interrupted while it was running." };
    return job.report({ type: "call_finished", callId: call.id, attemptId: call.attemptId, result });
  }

  if (turn.announced?.includes("replica") && call.effect === "write" && !(await awaitReplica(job))) return;
  const refusal = (call.effect === "write" || call.approvers.length > 0) && (await refusalNow(turn, job));
  if (refusal) return job.report({ type: "access_lost", turnId: turn.id, refusal });

  const { account } = job.tools.traits(call.tool) ?? {};
  const noAccount = account && (await useAccount(turn, account, job));
  if (noAccount)
    return job.report({
      type: "call_finished",
      callId: call.id,
      result: { status: "failed", text: noAccount },
    });

  const ended = new AbortController();
  const progress = new Progress(call, ended.signal, job);
  let unreplicated = false;
  let attemptId: string | undefined;
  let startedAt: number | undefined;
  const finished = (result: ToolResult): CallFinished => ({
    type: "call_finished",
    callId: call.id,
    attemptId,
    startedAt,
    result,
    unreplicated,
    isSealed: account ? true : undefined,
  });

  async function begin(): Promise<boolean> {
    const review = call.effect === "write" || call.review ? await reviewAgain(turn, call, job) : undefined;
    if (job.signal.aborted) return false;
    startedAt = Date.now();
    if (call.effect === "write") {
      attemptId = randomBytes(7).toString("hex");
      const verdict = await recordAttempt({ type: "call_started", callId: call.id, attemptId, review }, job);
      unreplicated = verdict === "unreplicated";
      if (verdict !== "recorded") return false;
    }
    progress.begin();
    return true;
  }

  const result = await job.tools
    .run(invocationOf(turn, call, job.current()), {
      signal: job.signal,
      begin,
      ask: (need) => askWhileRunning(call.id, need, job),
      progress: (text) => progress.say(text),
      onQueued: () =>
        void job.report({ type: "waiting", turnId: turn.id, on: "tools" }).catch(() => undefined),
      onLateResult: (late) => void postResult(finished(late), job),
    })
    .finally(() => ended.abort(NO_LONGER_NEEDED));

  if (!attemptId) return job.signal.aborted ? undefined : job.report(finished(result));
  await job.report(finished(result)).catch(() => postResult(finished(result), job));
}

/** A write may begin only just after the commit that records its attempt, and only if no failover can undo that. */
async function recordAttempt(
  started: CallStarted,
  job: Job,
): Promise<"recorded" | "unreplicated" | "refused"> {
  const deadline = Date.now() + LIMITS.attemptWindowMs;
  try {
    await job.report(started);
    if (!(await job.isReplicated())) return "unreplicated";
  } catch {
    return "refused";
  }
  // In a task of its own, so that no other conversation's work comes between the check and the write.
  await setImmediate();
  const calls = job.current().turns.flatMap((turn) => turn.calls);
  return calls.some((call) => call.attemptId === started.attemptId) && Date.now() <= deadline
    ? "recorded"
    : "refused";
}

/** Holds no slot and spends no rate limit meanwhile. False if the wait was ended. */
async function awaitReplica(job: Job): Promise<boolean> {
  do {
    if (await job.isReplicated()) return true;
  } while (await pause(REPLICA_RETRY_MS, job.signal));
  return false;
}

/** What became of a write is too valuable to drop just because this worker can no longer commit. */
async function postResult(
  finished: CallFinished,
  { post, conversationId, log }: Pick<Job, "post" | "conversationId" | "log">,
): Promise<void> {
  const { callId, attemptId, result } = finished;
  for (let tries = 1; ; tries++) {
    try {
      return await post(conversationId, `${attemptId}:${result.status}`, finished);
    } catch (error) {
      if (tries >= LATE_RESULT_TRIES) {
        return log.error(
          { conversation: conversationId, call: callId, code: result.status, err: error },
          "result not stored",
        );
      }
      await pause(1000);
    }
  }
}
