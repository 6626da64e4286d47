import { isDeepStrictEqual } from "node:util";
import type { SignedIn } from "../../ports/accounts.js";
import { DEFAULT_POLICY } from "../../ports/settings.js";
import type { Answer, Need } from "../../ports/suspension.js";
import { mention } from "../../util/wording.js";
import { newCardId, showCard, showClosed, showProgressOnCard } from "../approvals/interactions.js";
import { dropCall, NEW_MESSAGE_FIRST, settleCall } from "../calls/calls.js";
import { runnableCalls } from "../calls/order.js";
import type { Call } from "../calls/state.js";
import { tell } from "../delivery/outbox.js";
import { LIMITS } from "../limits.js";
import { type Change, findCall, setCallState, turnsOf } from "../runtime/change.js";
import { hasNews, type Turn, threadOf } from "../turn/state.js";

// A call can stop for something that only its requester can give. That waits on a card like any other.

/** Its attempt is still open, and its worker waits for the answer. */
export const isHeld = ({ need, state }: Call): boolean => need !== undefined && state !== "waiting";

const waitsFor =
  (server: string) =>
  ({ need, state }: Call): boolean =>
    state === "waiting" && need?.kind === "sign_in" && need.server === server;

/** For an attempt that has ended with a need. */
export function suspend(change: Change, turn: Turn, call: Call, need: Need): void {
  call.progress = undefined;
  const refusal = refusalOf(turn, call);
  if (refusal) {
    settleCall(change, turn, call, "failed", refusal);
    return;
  }
  // Calls that run side by side share one sign-in.
  const leader =
    need.kind === "sign_in"
      ? turn.calls.find((other) => other.interaction && waitsFor(need.server)(other))
      : undefined;
  call.need = need;
  call.signsInWith = leader?.id;
  if (!leader) openNeed(change, turn, call, DEFAULT_POLICY.expiresMs);
  setCallState(change, turn, call, "waiting");
}

/** For a call that asks while it runs. */
export function hold(change: Change, { callId, need }: { callId: string; need: Need }): void {
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || !call || !runnableCalls(turn).includes(call)) return;
  closeNeed(change, turn, call, "It no longer waits for this.");
  call.answer = turn.ending || refusalOf(turn, call) ? { action: "cancel" } : undefined;
  if (call.answer) return;
  call.need = need;
  openNeed(change, turn, call, LIMITS.heldQuestionMs);
}

function refusalOf({ requester }: Turn, { needs = 0 }: Call): string | undefined {
  if (requester.app) return "It needs an answer from a person, and an app made this request.";
  return needs >= LIMITS.needsPerCall
    ? `It stopped at the limit of ${LIMITS.needsPerCall} questions for one call.`
    : undefined;
}

function openNeed(change: Change, turn: Turn, call: Call, lifeMs: number): void {
  const { now } = change;
  // A sign-in link is private even where the channel has chosen public answers.
  const address = (call.need?.kind === "sign_in" && turn.account?.privateAddress) || turn.address;
  call.needs = (call.needs ?? 0) + 1;
  call.interaction = {
    id: newCardId(turn, call, "question"),
    kind: "question",
    address,
    routed: false,
    isPrivate: !isDeepStrictEqual(address, threadOf(turn)),
    openedAt: now,
    expiresAt: now + lifeMs,
    votes: [],
  };
  if (!isDeepStrictEqual(address, turn.address) && call.needs === 1) {
    tell(
      change,
      turn,
      `${mention(turn.requester)}, this needs your own account, so I've sent you a sign-in link privately.`,
    );
  }
  showProgressOnCard(change, turn, call, `It waits for ${mention(turn.requester)}.`);
  showCard(change, { turn, call, interaction: call.interaction });
}

/** Leaves any approved card as it is, since the call may go on. */
export function closeNeed(change: Change, turn: Turn, call: Call, footer: string): void {
  const { interaction, need } = call;
  if (interaction && need) showClosed(change, { turn, call, interaction }, footer);
  if (need) Object.assign(call, { interaction: undefined, need: undefined });
}

export function resume(change: Change, turn: Turn, call: Call, answer: Answer, footer: string): void {
  const { need } = call;
  if (!need) return;
  const wasHeld = isHeld(call);
  closeNeed(change, turn, call, footer);
  showProgressOnCard(change, turn, call, "");
  call.answer = { ...answer, state: need.state };
  if (wasHeld) return;
  call.round += 1;
  setCallState(change, turn, call, "ready");
  // Nobody has signed this write, and its requester has written since.
  if (call.effect === "write" && call.approvers.length === 0 && hasNews(turn))
    settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
}

export function takeSignIn(change: Change, { server, personId }: SignedIn): void {
  for (const turn of turnsOf(change, { id: personId })) {
    for (const call of turn.calls.filter(waitsFor(server)))
      resume(change, turn, call, { action: "accept" }, "Signed in.");
  }
}

/** Ends the waits that nothing else would. */
export function tendNeeds(change: Change, turn: Turn): void {
  for (const call of turn.calls) {
    const { need, interaction } = call;
    if (!need) continue;
    if (isHeld(call)) {
      const hasLapsed = turn.ending || !interaction || interaction.expiresAt <= change.now;
      if (hasLapsed)
        resume(change, turn, call, { action: "cancel" }, turn.ending ? "Cancelled." : "Expired.");
      continue;
    }
    const leader = turn.calls.find(({ id }) => id === call.signsInWith);
    if (
      interaction ||
      (leader && leader.state !== "done" && (leader.answer || waitsFor(need.server)(leader)))
    )
      continue;
    // The call that had the card is past its sign-in, one way or the other.
    const isGivenUp = leader?.result && leader.result.outcome !== "ok" && leader.result.outcome !== "failed";
    if (isGivenUp)
      dropCall(change, turn, call, "skipped", "Not run: there was no sign-in.", "they did not sign in.");
    else resume(change, turn, call, { action: "accept" }, "");
  }
}
