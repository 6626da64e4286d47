import type { Command } from "../commands/parse.js";
import type { CommandReply, Replied } from "../inputs.js";
import { type Call, type Ending, type Request, replyKey, type Turn } from "../state.js";
import { code, codeBlock, duration, plural } from "../wording.js";
import { runnableCalls } from "../work.js";
import { dropCall, gateCalls, propose } from "./calls.js";
import { type Change, setTurnState } from "./change.js";
import { newKey, notice, revise, send, tell } from "./outbox.js";
import { recordTurn } from "./record.js";

export function openTurn(change: Change, { quoted, ...request }: Request, command?: Command): Turn {
  const turn: Turn = {
    ...request,
    state: "running",
    begun: false,
    command,
    messages: [{ role: "user", text: quoted }],
    unread: [],
    calls: [],
    used: { steps: 0, calls: 0, modelMs: 0, keys: 0 },
    actions: [],
  };
  change.conversation.turns.push(turn);
  setTurnState(change, turn, "running");
  return turn;
}

/** Turns begin in order. Commands that call no tool queue only behind each other. */
export function beginTurns({ conversation }: Change): void {
  const isInstant = (turn: Turn): boolean => turn.command !== undefined && turn.command.name !== "run";
  const running = conversation.turns.filter((turn) => turn.state === "running");
  for (const turn of [running[0], running.find(isInstant)]) {
    if (turn) turn.begun = true;
  }
}

export function takeReply(change: Change, turn: Turn, reply: Replied): void {
  const { message, proposals } = reply;
  const { callsPerTurn } = change.settings.limits;
  if (turn.used.calls + proposals.length > callsPerTurn) {
    endTurn(change, turn, limitReached("call_limit", plural(callsPerTurn, "tool call"), "callsPerTurn"));
    return;
  }
  if (message.text.trim())
    send(change, replyKey(turn), turn.address, { kind: "text", markdown: message.text });
  else revise(change, replyKey(turn), undefined);
  for (const markdown of reply.notices) tell(change, turn, markdown);

  turn.messages.push(message);
  turn.used.steps += 1;
  turn.used.modelMs += reply.modelMs;
  if (proposals.length > 0) propose(change, turn, proposals);
  else endTurn(change, turn, { state: "completed", code: "answered" });
}

export function finishCommand(
  change: Change,
  turn: Turn,
  { markdown, whisper, journals = [] }: CommandReply,
): void {
  change.journals.push(...journals);
  send(change, newKey(turn), turn.address, notice(markdown), whisper ? { onlyFor: turn.requester.id } : {});
  endTurn(change, turn, { state: "completed", code: "command" });
}

/** Brings a turn's state into line with its calls. */
export function settleTurn(change: Change, turn: Turn): void {
  gateCalls(change, turn);
  if (turn.calls.length === 0) return;
  if (turn.calls.every((call) => call.state === "done")) {
    finishRound(change, turn);
    return;
  }
  const awaitsDecision = turn.calls.some(({ interaction }) => interaction && interaction.kind !== "question");
  const waiting = awaitsDecision ? "waiting_for_approval" : "waiting_for_input";
  const state = runnableCalls(turn).length > 0 ? "running" : waiting;
  if (state !== turn.state) setTurnState(change, turn, state);
  if (state !== "running") passOnUnread(change, turn);
}

function finishRound(change: Change, turn: Turn): void {
  const calls = turn.calls.splice(0);
  for (const { requestId, result } of calls) {
    turn.messages.push({ role: "tool", callId: requestId, text: result?.text ?? "" });
  }
  const ending = turn.ending ?? endingAfter(change, turn, calls);
  const lastWrite = calls.findLast((call) => call.attemptId !== undefined);
  // The model will not get to report it.
  if (turn.ending && lastWrite) tell(change, turn, describeResult(lastWrite));
  if (ending) {
    endTurn(change, turn, ending);
    return;
  }
  for (const request of turn.unread.splice(0)) join(turn, request);
  if (turn.state !== "running") setTurnState(change, turn, "running");
}

function endingAfter(change: Change, turn: Turn, calls: Call[]): Ending | undefined {
  const outcomes = calls.map((call) => call.result?.outcome);
  const lapse = outcomes.find((outcome) => outcome === "withdrawn" || outcome === "expired");
  const wrote = calls.some((call) => call.attemptId !== undefined);
  // The requester has moved on or gone away, and there is no write to report.
  if (lapse && !wrote) return { state: "cancelled", code: lapse };
  if (turn.command && calls[0])
    return { state: "completed", code: "command", notice: describeResult(calls[0]) };

  const { stepsPerTurn, turnTimeMs } = change.settings.limits;
  if (turn.used.steps >= stepsPerTurn)
    return limitReached("step_limit", plural(stepsPerTurn, "step"), "stepsPerTurn");
  return turn.used.modelMs >= turnTimeMs ? outOfTime(turnTimeMs) : undefined;
}

function describeResult({ tool, result, decidedBy }: Call): string {
  const { outcome, text = "" } = result ?? {};
  if (outcome === "ok") return `${code(tool)} returned:\n${codeBlock(text)}`;
  if (outcome === "failed" || outcome === "invalid") return `${code(tool)} did nothing:\n${codeBlock(text)}`;
  if (outcome === "confirmed") return `Noted: ${code(tool)} ran.`;
  if (outcome === "unknown") return `It stays unknown whether ${code(tool)} ran.`;
  return outcome === "rate_limited" ? text : `${code(tool)} was ${decidedBy ? "denied and " : ""}not run.`;
}

export const outOfTime = (turnTimeMs: number): Required<Ending> =>
  limitReached("time_limit", duration(turnTimeMs), "turnTime");

function limitReached(errorCode: string, amount: string, setting: string): Required<Ending> {
  const notice = `I stopped at the limit of ${amount} for one request (\`limits.${setting}\`). Try a smaller part of it.`;
  return { state: "failed", code: errorCode, notice };
}

export function join(turn: Turn, request: Request): void {
  turn.messages.push({ role: "user", text: request.quoted });
  turn.text += `\n${request.text}`;
}

/** Ends a turn early. A write that has started cannot be called back, so its end is awaited. */
export function haltTurn(change: Change, turn: Turn, ending: Ending, footer: string): void {
  turn.ending = ending;
  for (const call of turn.calls) {
    if (call.state === "done" || call.state === "started") continue;
    dropCall(change, turn, call, "cancelled", footer, "the request was ended early.");
  }
  const started = turn.calls.find((call) => call.state === "started");
  if (started)
    tell(
      change,
      turn,
      `${code(started.tool)} has already started. I'll say how it ends, and do nothing more.`,
    );
  else if (turn.calls.length > 0) finishRound(change, turn);
  else endTurn(change, turn, ending);
}

export function endTurn(change: Change, turn: Turn, ending: Ending): void {
  const { conversation } = change;
  const cutShort = ending.state !== "completed" && turn.actions.length > 0;
  const done = cutShort ? ` In this request, ${turn.actions.join(", ")}.` : "";
  // Under the reply's key, so that it takes the place of a half-streamed answer.
  if (ending.notice) send(change, replyKey(turn), turn.address, notice(ending.notice + done));
  else revise(change, replyKey(turn), undefined);

  recordTurn(change, turn, ending);
  setTurnState(change, turn, ending.state, ending.code);
  conversation.turns = conversation.turns.filter((other) => other !== turn);
  conversation.doubts = conversation.doubts.filter((doubt) => doubt.turnId !== turn.id);
  passOnUnread(change, turn);
}

/** Messages that this turn can no longer take in become the next one. */
function passOnUnread(change: Change, turn: Turn): void {
  const [first, ...rest] = turn.unread.splice(0);
  if (!first) return;
  const next = openTurn(change, first);
  for (const request of rest) join(next, request);
}
