import { takeClick } from "../approvals/clicks.js";
import { tendCards } from "../approvals/expiry.js";
import { finishCall, showElapsed, startCall } from "../calls/attempts.js";
import { tell } from "../delivery/outbox.js";
import { openDraft, takeDelivery } from "../delivery/outcomes.js";
import { applyScheduleChange } from "../schedules/clock.js";
import { finishFiring, tendSchedules } from "../schedules/transitions.js";
import { takeMessage } from "../turn/messages.js";
import { takeStop } from "../turn/stop.js";
import { beginTurns, failTurn, finishCommand, settleTurn, takeReply } from "../turn/turns.js";
import { type Change, findTurn, type World } from "./change.js";
import type { Conversation } from "./conversation.js";
import { countCrash, takeOver } from "./crashes.js";
import type { Input, Outcome } from "./inputs.js";
import { pendingWork } from "./work.js";

const PROGRESS = new Set<Input["type"]>([
  "replied",
  "model_failed",
  "call_finished",
  "command_done",
  "fired",
]);

/** The state machine. It is pure: its arguments are left as they were, and it does no I/O. */
export function advance(before: Conversation, inputs: Input[], world: World): Change {
  const change: Change = {
    conversation: copy(before),
    journals: [],
    audit: [],
    log: [],
    events: [],
    ...world,
  };
  const { conversation } = change;

  // First, so that a click cannot land on a card that has expired.
  tendCards(change);
  settle(change);
  for (const input of inputs) {
    if (isProgress(input, conversation)) conversation.crashes = 0;
    change.events.push({ type: "input", input });
    apply(change, input);
    settle(change);
  }
  tendSchedules(change);
  beginTurns(change);
  const isLeaving = inputs.some((input) => input.type === "left");
  conversation.stepping = !isLeaving && pendingWork(conversation, world.now).length > 0;
  return change;
}

/** A running turn may post its elapsed time again and again, and still be what kills each worker. */
function isProgress({ type }: Input, { turns }: Conversation): boolean {
  return (
    PROGRESS.has(type) ||
    (type === "delivered" && !turns.some((turn) => turn.begun && turn.state === "running"))
  );
}

/** The state is plain data, which this copies several times faster than `structuredClone`. */
function copy<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as Value;
  const copied = { ...value };
  for (const key in copied) copied[key] = copy(copied[key]);
  return copied;
}

function settle(change: Change): void {
  for (const turn of [...change.conversation.turns]) settleTurn(change, turn);
}

function apply(change: Change, input: Input): void {
  if (input.type === "message") takeMessage(change, input);
  else if (input.type === "click") takeClick(change, input);
  else if (input.type === "stop") takeStop(change, input);
  else if (input.type === "call_started") startCall(change, input.callId, input.attemptId);
  else if (input.type === "call_running") showElapsed(change, input.callId, input.elapsedMs);
  else if (input.type === "call_finished") finishCall(change, input);
  else if (input.type === "crashed") countCrash(change, input.dropped);
  else if (input.type === "resumed") takeOver(change);
  else if (input.type === "fired") finishFiring(change, input.firingKey);
  else if (input.type === "schedule_added" || input.type === "schedule_cancelled") {
    change.conversation.schedules = applyScheduleChange(change.conversation.schedules, input);
  } else if ("turnId" in input) applyToTurn(change, input);
  else if ("key" in input) takeDelivery(change, input);
}

function applyToTurn(change: Change, outcome: Extract<Outcome, { turnId: string }>): void {
  const turn = findTurn(change, outcome.turnId);
  // The turn was stopped while this was on its way.
  if (!turn) return;
  if (outcome.type === "replied") {
    takeReply(change, turn, outcome);
  } else if (outcome.type === "command_done") {
    finishCommand(change, turn, outcome);
  } else if (outcome.type === "model_failed") {
    failTurn(change, turn, outcome);
  } else if (outcome.type === "preview_wanted") {
    openDraft(change, turn);
  } else if (!turn.toldOfQueue) {
    turn.toldOfQueue = true;
    tell(change, turn, "The model is busy with other requests. Yours is in the queue, and I'll answer here.");
  }
}
