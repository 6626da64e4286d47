import { randomBytes } from "node:crypto";
import type { ModelMessage } from "../../ports/model.js";
import type { Effects, ToolResult } from "../../ports/tools.js";
import { bullets } from "../../util/wording.js";
import { useAccount } from "../accounts/privacy.js";
import { briefOf } from "../approvals/arguments.js";
import { CALL_OUTCOMES } from "../calls/audit.js";
import { auditRecord } from "../calls/audit-record.js";
import { newCall } from "../calls/calls.js";
import { gate } from "../calls/gate.js";
import { invocationOf } from "../calls/review.js";
import type { Call } from "../calls/state.js";
import { joinExposure } from "../guard/exposure.js";
import { quote, withoutForgedMessages } from "../memory/quote.js";
import { clipToTokens } from "../memory/tokens.js";
import { addToWorkingSet, emptyWorkingSet } from "../memory/working-set.js";
import { sharesIn } from "../models/choice.js";
import { findCall } from "../runtime/change.js";
import type { HelperStep, ModelFailed, Proposal, Replied } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import { Completion } from "../turn/completion.js";
import { isPrivate, type Turn } from "../turn/state.js";

const BRIEF =
  "You are a helper. Do the task with your tools, which only read. Nobody can answer questions. Reply with your findings alone, exact and brief, and say where each came from and what you could not find.";
const LAST_STEP = quote(
  "note",
  "You have no step left. Call no tool: give what you have found, and say what is missing.",
);
const MOST_SOURCES = 20;

/** It holds no state of its own: after a crash it begins again, like any read, with what is left of the limits. */
export async function runHelper(parent: Turn, call: Call, job: Job): Promise<void> {
  const startedAt = Date.now();
  const result = await new Helper(parent, call, job).finish();
  if (!job.signal.aborted) await job.report({ type: "call_finished", callId: call.id, startedAt, result });
}

/** A turn that lives only in this process, with a fresh context. */
class Helper {
  readonly #turn: Turn;
  readonly #sources: string[] = [];
  #unreported: Pick<HelperStep, "modelMs" | "modelCalls" | "audit"> = {
    modelMs: 0,
    modelCalls: [],
    audit: [],
  };

  constructor(
    private readonly parent: Turn,
    private readonly call: Call,
    private readonly job: Job,
  ) {
    const text = `${quote("note", BRIEF)}\n${String(call.args.task)}`;
    this.#turn = {
      ...parent,
      isHelper: true,
      messages: [{ role: "user", text, origin: "request" }],
      calls: [],
      used: { ...parent.used },
      exposure: call.exposure ?? [],
      workingSet: parent.workingSet ?? emptyWorkingSet(),
      found: undefined,
    };
  }

  async finish(): Promise<ToolResult> {
    const { status, text } = await this.#work();
    await this.#spend({ steps: 0, calls: 0 });
    const sources =
      this.#sources.length > 0
        ? `\n\nThe helper read:\n${bullets(this.#sources.slice(0, MOST_SOURCES))}`
        : "";
    const { exposure, workingSet, found } = this.#turn;
    const tokens = sharesIn(this.job.settings, this.parent.place).toolResult;
    return {
      status,
      text: withoutForgedMessages(clipToTokens(clipToTokens(text, tokens * 0.75) + sources, tokens)),
      outside: exposure,
      // With no search, the request must not be told that the documents hold nothing.
      workingSet: { ...workingSet, sources: found && workingSet?.sources },
    };
  }

  async #work(): Promise<Pick<ToolResult, "status" | "text">> {
    const stopped = (limit: string): Pick<ToolResult, "status" | "text"> => ({
      status: "failed",
      text: `The helper stopped at this request's limit (limits.${limit}), with no findings. Say so.`,
    });
    for (;;) {
      const noStep = await this.#spend({ steps: 1, calls: 0 });
      if (noStep) return stopped(noStep);
      const isLast = this.#stored()?.helper === "answering";
      if (isLast) this.#turn.messages.push({ role: "user", text: LAST_STEP, origin: "result" });
      const outcome = await this.#ask();
      if (outcome.type !== "replied")
        return { status: "failed", text: `The helper failed. ${outcome.notice}` };
      const { message, proposals } = outcome;
      if (proposals.length === 0) return { status: "ok", text: message.text };
      if (isLast) return stopped("stepsPerTurn");
      const noCalls = await this.#spend({ steps: 0, calls: proposals.length });
      if (noCalls) return stopped(noCalls);
      const results = await Promise.all(proposals.map((proposal) => this.#read(proposal)));
      this.#turn.messages.push(message, ...results);
    }
  }

  /** Commits what it has done, and takes what it wants. Gives the limit that forbids that, if one does. */
  async #spend(wanted: HelperStep["wanted"]): Promise<string | undefined> {
    const { job, call } = this;
    const done = this.#unreported;
    this.#unreported = { modelMs: 0, modelCalls: [], audit: [] };
    await job.report({ type: "helper_step", callId: call.id, turnId: this.parent.id, wanted, ...done });
    job.signal.throwIfAborted();
    const now = job.current().turns.find(({ id }) => id === this.parent.id);
    this.#turn.used.modelMs = now?.used.modelMs ?? 0;
    return this.#stored()?.limitHit;
  }

  #stored(): Call | undefined {
    return findCall({ conversation: this.job.current() }, this.call.id)?.call;
  }

  async #ask(): Promise<Replied | ModelFailed> {
    const { job } = this;
    const turn = this.#turn;
    const recollection = {
      facts: [],
      exchanges: [],
      history: [],
      others: [],
      exposure: turn.exposure ?? [],
      journals: { history: [], exchanges: [] },
    };
    // Nothing that it writes is shown.
    const unseen: Job = {
      ...job,
      drafts: new Map(),
      report: async (outcome) => (outcome.type === "waiting" ? job.report(outcome) : undefined),
    };
    const outcome = await new Completion(
      turn,
      unseen,
      job.models.chainFor(turn.place),
      recollection,
      [],
    ).finish();
    this.#unreported.modelCalls.push(...(outcome.modelCalls ?? []));
    if (outcome.type === "replied") {
      this.#unreported.modelMs += outcome.modelMs;
      turn.exposure = outcome.exposure;
    }
    return outcome;
  }

  async #read(proposal: Proposal): Promise<ModelMessage> {
    const { job } = this;
    const turn = this.#turn;
    const call = {
      ...newCall(turn, proposal, job.tools.traits(proposal.tool), Date.now()),
      id: `${this.call.id}-${randomBytes(3).toString("hex")}`,
    };
    const result: Effects & { status: string; text: string } =
      "problem" in proposal ? { status: "invalid", text: proposal.problem } : await this.#run(call);
    const { status, text, outside, workingSet } = result;
    turn.exposure = joinExposure(turn.exposure, outside);
    if (workingSet) turn.workingSet = addToWorkingSet(turn.workingSet ?? emptyWorkingSet(), workingSet);
    if (workingSet?.sources) turn.found = [...(turn.found ?? []), ...workingSet.sources.map(({ id }) => id)];
    if (status === "ok") this.#sources.push(briefOf({ ...call, isPrivate: false, exposure: undefined }));
    const known = CALL_OUTCOMES.find((each) => each === status) ?? "skipped";
    const outcome = job.signal.aborted && status !== "ok" ? "cancelled" : known;
    this.#unreported.audit.push({ ...auditRecord(turn, call, outcome, Date.now()), helperOf: this.call.id });
    return { role: "tool", callId: proposal.requestId ?? call.id, text };
  }

  async #run(call: Call): Promise<ToolResult> {
    const { job } = this;
    const { settings, tools, signal } = job;
    const turn = this.#turn;
    if (
      gate({ settings, tools, now: Date.now(), conversation: job.current() }, turn, call).action !== "run"
    ) {
      return {
        status: "not_started",
        text: "Not run: it needs a person's approval, which a helper cannot ask for. Say so in your findings.",
      };
    }
    const { account } = tools.traits(call.tool) ?? {};
    const noAccount = account && (await useAccount(this.parent, account, job));
    if (noAccount) return { status: "failed", text: noAccount };
    turn.account = job.current().turns.find(({ id }) => id === turn.id)?.account;
    call.isPrivate = isPrivate(turn) || undefined;
    call.startedAt = Date.now();
    const options = { signal, begin: async () => true, onLateResult: () => {} };
    return tools
      .run(invocationOf(turn, call, job.current()), options)
      .catch(() => ({ status: "not_started", text: "" }));
  }
}
