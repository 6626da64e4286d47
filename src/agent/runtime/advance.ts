import { goPrivate } from "../accounts/privacy.js";
import { expireShares } from "../accounts/share.js";
import { finishForward, takeAlert, takeAnnouncement, tendAlerts } from "../alerts/transitions.js";
import { takeClick } from "../approvals/clicks.js";
import { tendCards } from "../approvals/expiry.js";
import { finishCall, showElapsed, startCall } from "../calls/attempts.js";
import { takeReview } from "../calls/verdicts.js";
import { openDraft, takeDelivery } from "../delivery/outcomes.js";
import { endGrant } from "../grants/grants.js";
import { takeHelperStep } from "../helpers/share.js";
import { finishRelease } from "../intents/releases.js";
import { changeSchedules, finishFiring, tendSchedules } from "../schedules/transitions.js";
import { hold, takeSignIn } from "../suspension/needs.js";
import { takeDeletion } from "../turn/deletions.js";
import { takeMessage, takeNote } from "../turn/messages.js";
import type { Turn } from "../turn/state.js";
import { refuseTurn, takeStop } from "../turn/stop.js";
import { beginTurns, failTurn, finishCommand, settleTurn, takeReply } from "../turn/turns.js";
import { announceWait } from "../turn/waits.js";
import { expireOffers } from "../undo/offers.js";
import { type Change, findTurn, type World } from "./change.js";
import type { Conversation } from "./conversation.js";
import { countCrash, takeOver } from "./crashes.js";
import type { Input } from "./inputs.js";
import { pendingWork } from "./work.js";

const PROGRESS = new Set<Input["type"]>([
  "replied",
  "model_failed",
  "call_finished",
  "command_done",
  "fired",
  "alert_forwarded",
]);

type Transition<Given> = (change: Change, input: Given) => void;

/** The turn may have been stopped while the outcome was on its way. */
function inTurn<Given>(
  transition: (change: Change, turn: Turn, outcome: Given) => void,
): Transition<Given & { turnId: string }> {
  return (change, outcome) => {
    const turn = findTurn(change, outcome.turnId);
    if (turn) transition(change, turn, outcome);
  };
}

/** A kind of input with no entry here does not compile. */
const TRANSITIONS: { [Type in Input["type"]]: Transition<Extract<Input, { type: Type }>> } = {
  message: takeMessage,
  click: takeClick,
  stop: takeStop,
  retracted: takeDeletion,
  noted: takeNote,

  replied: inTurn(takeReply),
  model_failed: inTurn(failTurn),
  command_done: inTurn(finishCommand),
  waiting: inTurn(announceWait),
  access_lost: inTurn(refuseTurn),

  helper_step: takeHelperStep,
  call_asks: hold,
  signed_in: takeSignIn,
  account_used: inTurn(goPrivate),
  call_reviewed: takeReview,
  claims_released: finishRelease,
  grant_revoked: endGrant,
  call_started: startCall,
  call_running: showElapsed,
  call_finished: finishCall,

  preview_wanted: inTurn(openDraft),
  part_posted: takeDelivery,
  post_unsure: takeDelivery,
  delivered: takeDelivery,
  delivery_delayed: takeDelivery,
  delivery_failed: takeDelivery,

  schedule_added: changeSchedules,
  schedule_cancelled: changeSchedules,
  fired: finishFiring,
  alert: takeAlert,
  announced: takeAnnouncement,
  alert_forwarded: finishForward,

  resumed: takeOver,
  crashed: (change, { dropped }) => countCrash(change, dropped),
  still_here: () => {},
  left: () => {},
};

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
  expireOffers(change);
  expireShares(change);
  settle(change);
  for (const input of inputs) {
    if (isProgress(input, conversation)) conversation.crashes = 0;
    change.events.push({ type: "input", input });
    apply(change, input);
    settle(change);
  }
  tendSchedules(change);
  tendAlerts(change);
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

/** One turn's call can end another's, so it goes round until nothing more happens. */
function settle(change: Change): void {
  let seen: number;
  do {
    seen = change.events.length;
    for (const turn of [...change.conversation.turns]) settleTurn(change, turn);
  } while (change.events.length > seen);
}

function apply(change: Change, input: Input): void {
  const transition = TRANSITIONS[input.type] as Transition<Input>;
  transition(change, input);
}
