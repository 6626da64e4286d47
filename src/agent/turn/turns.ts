import type { Prose } from "../../ports/content.js";
import { READ_ATTACHMENT } from "../../ports/tools.js";
import { code, plural } from "../../util/wording.js";
import { channelSettings } from "../access/channels.js";
import { offerShare } from "../accounts/share.js";
import { addCall, dropCall, propose } from "../calls/calls.js";
import { nextInReview, runnableCalls } from "../calls/order.js";
import { gateCalls } from "../calls/verdicts.js";
import { type Command, isInstant } from "../commands/parse.js";
import { newKey, notice, revise, send, tell } from "../delivery/outbox.js";
import { joinExposure } from "../guard/exposure.js";
import { historyJournal } from "../ids.js";
import { recentForerunners } from "../intents/siblings.js";
import { recordTurn } from "../memory/record.js";
import { emptyWorkingSet } from "../memory/working-set.js";
import type { Explanation } from "../models/failures.js";
import { advancePlan, closePlan, hasFinishedStep, showPlan, updatePlan } from "../plans/transitions.js";
import { type Change, setTurnState } from "../runtime/change.js";
import { scopeOf } from "../runtime/conversation.js";
import type { CommandReply, Replied } from "../runtime/inputs.js";
import { tendNeeds } from "../suspension/needs.js";
import { closeTimeline, showTimeline } from "../timeline/transitions.js";
import { finishUndo } from "../undo/offers.js";
import { saysNoSource, withSources } from "./citations.js";
import { forgetWords, readAsides } from "./corrections.js";
import { describeResult, endingAfter, limitReached, resultsOf } from "./rounds.js";
import { type Ending, isPrivate, type Request, replyKey, type Turn } from "./state.js";

const NOTHING_FOUND = "I found nothing on this in the team's documents.";

const CUT_SHORT = "That answer reached the length limit for one reply, and was cut short.";

export function openTurn(change: Change, { quoted, fileIds, ...request }: Request, command?: Command): Turn {
  const turn: Turn = {
    state: "running",
    openedAt: change.now,
    begun: false,
    command,
    messages: [],
    unread: [],
    asides: [],
    calls: [],
    used: { steps: 0, calls: 0, modelMs: 0, keys: 0 },
    actions: [],
    forerunners: recentForerunners(change, request.requester),
    ...request,
  };
  change.conversation.turns.push(turn);
  setTurnState(change, turn, "running");
  addRequest(change, turn, { quoted, fileIds });
  return turn;
}

/** Turns begin in order. Commands that call no tool queue only behind each other. */
export function beginTurns({ conversation }: Change): void {
  const running = conversation.turns.filter((turn) => turn.state === "running");
  for (const turn of [running[0], running.find(({ command }) => isInstant(command))]) {
    if (!turn || turn.begun) continue;
    turn.begun = true;
    readAsides(turn);
  }
}

export function takeReply(change: Change, turn: Turn, reply: Replied): void {
  const { message, proposals } = reply;
  const { callsPerTurn } = change.settings.limits;
  if (turn.used.calls + proposals.length > callsPerTurn) {
    endTurn(change, turn, limitReached("call_limit", plural(callsPerTurn, "tool call"), "callsPerTurn"));
    return;
  }
  if (reply.exposure) turn.exposure = reply.exposure;
  const markdown = withSources(
    message.text,
    scopeOf(turn, change.conversation).workingSet.sources,
    turn.found,
  );
  if (isPrivate(turn) && proposals.length === 0) offerShare(change, turn, markdown);
  else if (markdown.trim()) send(change, replyKey(turn), turn.address, { kind: "text", markdown });
  else revise(change, replyKey(turn), undefined);
  for (const news of reply.notices) tell(change, turn, news);
  if (reply.truncated) tell(change, turn, withActions(CUT_SHORT, turn));

  turn.messages.push(message);
  turn.used.steps += 1;
  turn.used.modelMs += reply.modelMs;
  if (proposals.length > 0) {
    propose(change, turn, proposals);
    updatePlan(change, turn);
    return;
  }
  if (turn.found && (turn.found.length === 0 || saysNoSource(message.text))) {
    const { expert } = channelSettings(change.settings, turn.place);
    const content: Prose = { kind: "notice", markdown: NOTHING_FOUND, notify: expert ? [expert] : [] };
    send(change, newKey(turn), turn.address, content);
  }
  endTurn(change, turn, { state: "completed", code: "answered" });
}

export function failTurn(change: Change, turn: Turn, { code, notice, retry }: Explanation): void {
  if (code === "filtered") forgetWords(change, turn);
  // Asking again would repeat a write.
  const advice = retry && turn.actions.length === 0 ? ` ${retry}` : "";
  endTurn(change, turn, { state: "failed", code, notice: notice + advice });
}

export function finishCommand(
  change: Change,
  turn: Turn,
  { markdown, whisper, journals = [], clears = [] }: CommandReply,
): void {
  change.journals.push(...journals);
  change.journals.push(...clears.map((id) => ({ type: "clear" as const, journal: historyJournal(id) })));
  if (clears.length > 0) {
    change.events.push({ type: "cleared", turn, conversationIds: clears });
    const { turns } = change.conversation;
    change.conversation.workingSet = emptyWorkingSet();
    // These are recorded when they end, which is after the clearing.
    for (const earlier of turns.slice(0, turns.indexOf(turn))) earlier.forgot = true;
  }
  send(change, newKey(turn), turn.address, notice(markdown), whisper ? { onlyFor: turn.requester.id } : {});
  endTurn(change, turn, { state: "completed", code: "command" });
}

/** Brings a turn's state into line with its calls. */
export function settleTurn(change: Change, turn: Turn): void {
  if (turn.calls.length === 0) return;
  tendNeeds(change, turn);
  do {
    advancePlan(change, turn);
    // Before the cards, so that the checklist stands above them, and again after, to show what waits.
    showPlan(change, turn);
    gateCalls(change, turn);
  } while (hasFinishedStep(turn));
  showPlan(change, turn);
  showTimeline(change, turn);
  if (turn.calls.every((call) => call.state === "done")) {
    finishRound(change, turn);
    return;
  }
  const awaitsDecision = turn.calls.some(({ interaction }) => interaction && interaction.kind !== "question");
  const waiting = awaitsDecision ? "waiting_for_approval" : "waiting_for_input";
  const state =
    runnableCalls(turn).some(({ interaction }) => !interaction) || nextInReview(turn) ? "running" : waiting;
  if (state !== turn.state) setTurnState(change, turn, state);
  if (state !== "running") passOnUnread(change, turn);
}

function finishRound(change: Change, turn: Turn): void {
  const calls = turn.calls.splice(0);
  turn.messages.push(...resultsOf(change, turn, calls));
  const ending = turn.ending ?? endingAfter(change, turn, calls);
  const lastWrite = calls.findLast((call) => call.attemptId !== undefined);
  // The model will not get to report it.
  if (turn.ending && lastWrite) tell(change, turn, describeResult(lastWrite));
  if (ending) {
    endTurn(change, turn, ending);
    return;
  }
  readAsides(turn);
  for (const request of turn.unread.splice(0)) join(change, turn, request);
  if (turn.state !== "running") setTurnState(change, turn, "running");
}

/** Adds a message to a turn. Its files are read before the model is next asked. */
export function join(change: Change, turn: Turn, request: Request): void {
  turn.text += `\n${request.text}`;
  if (request.exposure?.length) turn.exposure = joinExposure(turn.exposure, request.exposure);
  turn.joinedIds = [...(turn.joinedIds ?? []), request.id];
  change.events.push({ type: "joined", turn, requestId: request.id });
  addRequest(change, turn, request);
}

function addRequest(
  change: Change,
  turn: Turn,
  { quoted, fileIds }: Pick<Request, "quoted" | "fileIds">,
): void {
  turn.messages.push({ role: "user", text: quoted, origin: "request" });
  if (turn.command) return;
  for (const id of fileIds) addCall(change, turn, { tool: READ_ATTACHMENT, args: { id } });
}

/** Ends a turn early. A write that has started cannot be called back, so its end is awaited. */
export function haltTurn(change: Change, turn: Turn, ending: Ending, footer: string): void {
  turn.ending = ending;
  for (const call of turn.calls) {
    if (call.state === "done" || call.state === "started") continue;
    dropCall(change, turn, call, "cancelled", footer, "the request was ended early.");
  }
  const started = turn.calls.find((call) => call.state === "started");
  if (started) {
    tell(
      change,
      turn,
      `${code(started.tool)} has already started. I'll say how it ends, and do nothing more.`,
    );
  } else if (turn.calls.length > 0) settleTurn(change, turn);
  else endTurn(change, turn, ending);
}

function endTurn(change: Change, turn: Turn, ending: Ending): void {
  const { conversation } = change;
  closeTimeline(change, turn);
  const text = ending.state === "completed" ? ending.notice : withActions(ending.notice, turn);
  // Under the reply's key, so that it takes the place of a half-streamed answer.
  if (text && isPrivate(turn) && ending.state === "completed") offerShare(change, turn, text);
  else if (text)
    send(change, replyKey(turn), turn.address, notice(text), { publicAddress: turn.account?.publicAddress });
  else revise(change, replyKey(turn), undefined);

  closePlan(change, turn, ending.code === "answered");
  if (turn.undoes) finishUndo(change, turn);
  recordTurn(change, turn, ending);
  setTurnState(change, turn, ending.state, ending);
  conversation.turns = conversation.turns.filter((other) => other !== turn);
  passOnUnread(change, turn);
}

/** For when the model will not get to say what ran. */
function withActions(text: string | undefined, { actions }: Turn): string {
  return [text, actions.length > 0 && `In this request, ${actions.join(", ")}.`].filter(Boolean).join(" ");
}

/** Messages that this turn can no longer take in become the next one. */
function passOnUnread(change: Change, turn: Turn): void {
  const [first, ...rest] = turn.unread.splice(0);
  if (!first) return;
  const next = openTurn(change, first);
  next.asides = [...turn.asides];
  for (const request of rest) join(change, next, request);
}
