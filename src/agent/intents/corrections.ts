import { clockTime, code, literal, mention } from "../../util/wording.js";
import { briefOf } from "../approvals/arguments.js";
import { withdrawableCalls } from "../approvals/open-cards.js";
import { recordVote } from "../calls/audit-record.js";
import { dropCall, settleCall } from "../calls/calls.js";
import type { Call } from "../calls/state.js";
import { tell } from "../delivery/outbox.js";
import { channelIdOf, conversationIdOf } from "../ids.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { repeatKey } from "./keys.js";
import { siblingsOf } from "./siblings.js";
import type { Holder } from "./state.js";

/** For a call with a subject, which takes the place of its requester's earlier one. The same again corrects nothing. */
export function replaceEarlier(change: Change, turn: Turn, call: Call): void {
  if (!change.tools.traits(call.tool)?.subject) return;
  for (const other of siblingsOf(change, turn, call)) {
    if (!other.isEarlier || repeatKey(other.call) === repeatKey(call)) continue;
    recordVote(change, other.call, turn.requester, "withdraw");
    const footer = `Replaced by a newer request: ${literal(briefOf(call))}.`;
    dropCall(change, other.turn, other.call, "withdrawn", footer, "a later request of theirs replaced it.");
  }
}

/** Carries out the model's `withdraw`. */
export function withdrawEarlier(change: Change, turn: Turn, call: Call): void {
  const waiting = withdrawableCalls(change.conversation.turns, turn.requester).filter(
    (other) => other.turn !== turn,
  );
  const [target, second] = waiting.filter((other) => (call.args.id ?? other.call.id) === other.call.id);
  if (!target || second) {
    const listed = waiting.map((other) => `${other.call.id} (${briefOf(other.call)})`).join("; ");
    const problem = listed
      ? `Give the id of one of these: ${listed}.`
      : "None of their calls waits any more.";
    settleCall(change, turn, call, "failed", `Nothing was withdrawn. ${problem}`);
    return;
  }
  recordVote(change, target.call, turn.requester, "withdraw");
  const footer = `Withdrawn: ${mention(turn.requester)} took it back.`;
  dropCall(change, target.turn, target.call, "withdrawn", footer, "its requester took it back.");
  settleCall(change, turn, call, "ok", `Withdrawn, so it will not run: ${briefOf(target.call)}.`);
}

/** Says where the other call is. Only its own channel learns whose it is, and nobody its arguments. */
export function pointToHolder(change: Change, turn: Turn, call: Call, holder: Holder): void {
  const { place, address, link } = holder;
  const isSameChannel = channelIdOf(place) === channelIdOf(turn.place);
  const whose = isSameChannel ? ` by ${literal(holder.requesterName)}` : "";
  const when = clockTime(holder.requestedAt, change.settings.timeZone);
  const where = (): string => {
    if (conversationIdOf(place) === change.conversationId && address.channel === turn.address.channel)
      return "here";
    if (address.platform !== turn.address.platform) return `on ${address.platform}`;
    if (place.direct && address.channel === place.channel) return "in a DM";
    return `in <#${address.channel}>${link ? ` ([thread](${link}))` : ""}`;
  };
  const state = holder.isRunning ? "is running" : "waits for a decision";
  const news = `another ${code(call.tool)} for the same thing ${state} ${where()}, requested${whose} on ${when}.`;
  tell(change, turn, `Only one at a time, so I have left **${literal(briefOf(call))}** aside: ${news}`);
  dropCall(
    change,
    turn,
    call,
    "skipped",
    `Not run: ${news}`,
    `${news} They have been told. Do not call it again now.`,
  );
}
