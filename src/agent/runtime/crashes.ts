import { decline } from "../delivery/outbox.js";
import { abandon } from "../delivery/outcomes.js";
import { LIMITS } from "../limits.js";
import { haltTurn } from "../turn/turns.js";
import type { Change } from "./change.js";
import type { ResolvedEvent } from "./events.js";

const INTERNAL_ERROR =
  "Something went wrong on my side, and I had to give up on this. My log has the details.";

/** If the last worker died with work in hand, anything unsent may in fact have been sent. */
export function takeOver(change: Change): void {
  if (!change.conversation.stepping) return;
  for (const message of change.conversation.outbox) message.unsure ||= message.status !== "sent";
  countCrash(change, []);
}

export function countCrash(change: Change, dropped: ResolvedEvent[]): void {
  const { conversation } = change;
  conversation.crashes += 1;
  change.log.push({ message: "work interrupted", fields: { code: `crash_${conversation.crashes}` } });
  change.events.push({ type: "trouble", code: "interrupted" });
  for (const event of dropped) {
    change.events.push({ type: "input", input: event });
    decline(change, event, INTERNAL_ERROR, "crashed");
  }
  if (conversation.crashes < LIMITS.crashes) return;

  conversation.crashes = 0;
  const running = conversation.turns.filter((turn) => turn.begun && turn.state === "running");
  // With no turn to blame, it is a message that cannot be sent or a task that cannot be started.
  const suspect = conversation.outbox.find(
    ({ key, status }) => status !== "sent" || conversation.firings.some((firing) => firing.key === key),
  );
  if (running.length === 0 && suspect) abandon(change, suspect);
  else conversation.alerts?.waiting.shift();
  for (const turn of running) {
    haltTurn(
      change,
      turn,
      { state: "failed", code: "crashed", notice: INTERNAL_ERROR },
      "Withdrawn after an error.",
    );
  }
}
