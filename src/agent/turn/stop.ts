import type { Member } from "../../ports/tools.js";
import { mention } from "../../util/wording.js";
import { isAdmin, mayManage } from "../access/rules.js";
import { openCards } from "../approvals/open-cards.js";
import { recordVote } from "../calls/audit-record.js";
import { decline, whisper } from "../delivery/outbox.js";
import { type Change, turnsOf } from "../runtime/change.js";
import type { ResolvedMessage, ResolvedStop } from "../runtime/events.js";
import { type Turn, threadOf } from "./state.js";
import { haltTurn } from "./turns.js";

export function takeStop(change: Change, event: ResolvedMessage | ResolvedStop): void {
  const { person, address } = event;
  const isButton = event.type === "stop" && !event.all;
  const turns = change.conversation.turns
    // The Stop button belongs to one thread, and a Slack DM has many.
    .filter((turn) => event.type === "message" || threadOf(turn).thread === address.thread)
    .filter(({ state }) => !isButton || state === "running");
  const own = turns.filter((turn) => turn.requester.id === person.id);
  const mayStop = (turn: Turn): boolean =>
    (turn.requester.app ? mayManage : isAdmin)(change.settings, person);
  const targets = (own.length > 0 ? own : turns.filter(mayStop)).slice(0, isButton ? 1 : undefined);

  if (event.refusal) whisper(change, event, event.refusal);
  else if (targets.length > 0) for (const turn of targets) stopTurn(change, turn, person, "Stopped.");
  else if (turns[0]) {
    whisper(change, event, `Only ${mention(turns[0].requester)} or an admin can stop that request.`);
  } else if (event.type === "message") decline(change, event, "Nothing is running here.");
}

export function stopOwnTurns(change: Change, person: Member): void {
  for (const turn of turnsOf(change, person)) {
    stopTurn(change, turn, person, undefined);
  }
}

function stopTurn(change: Change, turn: Turn, person: Member, notice: string | undefined): void {
  turn.unread = [];
  for (const { call, interaction } of openCards([turn]))
    if (interaction.kind !== "question") recordVote(change, call, person, "stop");
  haltTurn(change, turn, { state: "cancelled", code: "stopped", notice }, `Cancelled by ${mention(person)}.`);
}

/** For a request whose requester or channel has lost access since it was made. */
export function refuseTurn(change: Change, turn: Turn, { refusal }: { refusal: string }): void {
  turn.unread = [];
  const footer = "Refused: this request no longer passes the `access` settings.";
  haltTurn(
    change,
    turn,
    {
      state: "failed",
      code: "no_access",
      notice: `${mention(turn.requester)}, I did not run that. ${refusal}`,
    },
    footer,
  );
}
