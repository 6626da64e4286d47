import type { JsonObject } from "../../ports/json.js";
import type { ModelMessage } from "../../ports/model.js";
import { ASK_USER, PLAN, SEARCH_KNOWLEDGE } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { code, codeBlock, duration, literal, plural } from "../../util/wording.js";
import { maskSecrets, type Named } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { nameAndId, quote } from "../memory/quote.js";
import { clipToTokens } from "../memory/tokens.js";
import { sharesIn } from "../models/choice.js";
import { planReport } from "../plans/steps.js";
import type { Change } from "../runtime/change.js";
import type { Ending, Turn, TurnMessage } from "./state.js";

// A round is one model reply's calls, and the plan steps that followed from them.

export const NO_MODEL =
  "No model is set: put `OPENAI_API_KEY`, or `OPENAI_BASE_URL` and `OPENAI_MODEL`, in `.env` and restart me; until then, `run TOOL key=value` calls one of my `tools`, and `help` lists the other commands.";

const EDIT_LENGTH = 2000;
/** The tool's description says so too, but is far away by then. */
const CITE = "\n\nEnd each statement with the id of its passage, in square brackets as above.";

/** What the model reads of a finished round. Only the calls that it made itself have tool results. */
export function resultsOf({ settings }: Change, { plan, place, found }: Turn, calls: Call[]): TurnMessage[] {
  const stepCalls = calls.filter(({ stepId }) => stepId);
  // They share one message, so each is cut by itself and none is lost whole.
  const tokens = (2 * sharesIn(settings, place).toolResult) / stepCalls.length;
  const stepResults = stepCalls.map(
    (call) =>
      quote("result", clipToTokens(call.result?.text ?? "", tokens), {
        step: call.stepId ?? "",
        tool: call.tool,
      }) + decisionsOn(call),
  );
  const report = plan && [quote("note", planReport(plan)), ...stepResults].join("\n");
  const planCall = calls.findLast(({ tool, result }) => tool === PLAN && result?.outcome === "ok");
  const results: ModelMessage[] = [];
  const notes: string[] = [];
  for (const call of calls) {
    const text = (call === planCall ? report : call.result?.text) ?? "";
    const hint = call.tool === SEARCH_KNOWLEDGE && call.result?.outcome === "ok" && found?.length ? CITE : "";
    if (call.requestId !== undefined)
      results.push({ role: "tool", callId: call.requestId, text: text + hint + decisionsOn(call) });
    else if (!call.stepId) notes.push(quote("attachment", text, { id: String(call.args.id) }));
  }
  if (report && !planCall) notes.push(report);
  return [...results, ...notes.map((text): TurnMessage => ({ role: "user", text, origin: "result" }))];
}

/** What people did about a call, which its result does not say. */
function decisionsOn({ edits = [], args, approvers, grant, result, effect, secrets }: Call): string {
  const [first] = edits;
  const names = (people: Named[]): string => [...new Set(people.map(nameAndId))].join(" and ");
  const shown = (value: JsonObject): string => clip(JSON.stringify(maskSecrets(value, secrets)), EDIT_LENGTH);
  const lines = [
    first &&
      `${names(edits.map(({ by }) => by))} edited its arguments from ${shown(first.args)} to ${shown(args)}.`,
    approvers.length > 0
      ? `Approved by ${names(approvers)}.`
      : grant && `Allowed beforehand by ${names(grant.by)}.`,
    effect === "write" && result?.outcome === "failed" && "It failed, and changed nothing.",
  ].filter(Boolean);
  return lines.length > 0 ? `\n${quote("note", lines.join(" "))}` : "";
}

/** Why the turn ends after this round, if it does not go back to the model. */
export function endingAfter(change: Change, turn: Turn, calls: Call[]): Ending | undefined {
  const outcomes = calls.map((call) => call.result?.outcome);
  const lapse = outcomes.find((outcome) => outcome === "withdrawn" || outcome === "expired");
  // The requester has moved on or gone away.
  if (lapse && !calls.some(needsReply)) return { state: "cancelled", code: lapse };
  if (turn.command && calls[0]) {
    const notice =
      turn.command.name === "search" ? describePassages(turn, calls[0]) : describeResult(calls[0]);
    return { state: "completed", code: "command", notice };
  }
  const { stepsPerTurn, turnTimeMs } = change.settings.limits;
  if (turn.used.steps >= stepsPerTurn) {
    return limitReached("step_limit", plural(stepsPerTurn, "step"), "stepsPerTurn");
  }
  return turn.used.modelMs >= turnTimeMs ? outOfTime(turnTimeMs) : undefined;
}

/** A write was tried, or a person decided or answered. */
function needsReply({ attemptId, decidedBy, approvers, tool, result }: Call): boolean {
  const wasAnswered = result?.outcome === "ok" && (tool === ASK_USER || approvers.length > 0);
  return attemptId !== undefined || decidedBy !== undefined || wasAnswered;
}

function describePassages({ found }: Turn, { result }: Call): string {
  if (result?.outcome === "failed") return `${literal(result.text)}\n${NO_MODEL}`;
  if (!found?.length || !result) return NO_MODEL;
  const passages = result.text.replace(/^\[doc-\w+\] /gm, "");
  return `These passages match best:\n${codeBlock(passages)}\n${NO_MODEL}`;
}

export function describeResult({ tool, result, decidedBy }: Call): string {
  const { outcome, text = "" } = result ?? {};
  if (outcome === "ok") return `${code(tool)} returned:\n${codeBlock(text)}`;
  if (outcome === "failed") return `${code(tool)} failed:\n${codeBlock(text)}`;
  if (outcome === "invalid") return `${code(tool)} did not run:\n${codeBlock(text)}`;
  if (outcome === "confirmed") return `Noted: ${code(tool)} ran.`;
  if (outcome === "unknown") return `It stays unknown whether ${code(tool)} ran.`;
  return outcome === "rate_limited" ? text : `${code(tool)} was ${decidedBy ? "denied and " : ""}not run.`;
}

export const outOfTime = (turnTimeMs: number): Required<Ending> =>
  limitReached("time_limit", duration(turnTimeMs), "turnTime");

export function limitReached(errorCode: string, amount: string, setting: string): Required<Ending> {
  const notice = `I stopped at the limit of ${amount} for one request (\`limits.${setting}\`). Try a smaller part of it.`;
  return { state: "failed", code: errorCode, notice };
}
