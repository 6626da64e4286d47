import type { Heard } from "./events.js";
import { LIMITS } from "../limits.js";
import { type Call, openCards } from "./conversation.js";
import { code, mention } from "../../util/wording.js";
import { dropCall } from "../calls/calls.js";
import { remind } from "../approvals/interactions.js";
import type { Change } from "./change.js";
import { abandon } from "../delivery/outcomes.js";
import { decline, tell } from "../delivery/outbox.js";
import { haltTurn } from "../turn/turns.js";

const INTERNAL_ERROR =
  "Something went wrong on my side, and I had to give up on this. My log has the details.";

/** What changes with nobody acting: time passes, and a deployment may bring different tools. */
export function tendCards(change: Change): void {
  for (const card of openCards(change.conversation.turns)) {
    const { turn, call, interaction } = card;
    const subject = interaction.kind === "question" ? "my question" : `the card for ${code(call.tool)}`;
    const lapse = (outcome: "expired" | "withdrawn", footer: string, what: string): void => {
      const next =
        interaction.kind === "unknown"
          ? "Please check whether it ran."
          : "Ask me again if you still need it.";
      dropCall(change, turn, call, outcome, footer, `the card ${what}.`);
      tell(change, turn, `${mention(turn.requester)}, ${subject} ${what}. ${next}`);
    };

    if (interaction.expiresAt <= change.now) {
      lapse("expired", "Expired.", "expired with no decision");
    } else if (interaction.kind === "approval" && hasChanged(change, call)) {
      lapse("withdrawn", "Withdrawn: the tool has changed.", "was withdrawn because the tool has changed");
    } else if (interaction.remindAt !== undefined && interaction.remindAt <= change.now) {
      remind(change, card);
    }
  }
}

function hasChanged({ tools }: Change, call: Call): boolean {
  const traits = tools.traits(call.tool);
  // A server that is slow to connect after a restart has not changed its tools.
  return !traits || (traits.fingerprint !== undefined && traits.fingerprint !== call.fingerprint);
}

/** If the last worker died with work in hand, anything unsent may in fact have been sent. */
export function takeOver(change: Change): void {
  if (!change.conversation.stepping) return;
  for (const letter of change.conversation.outbox) letter.unsure ||= letter.status !== "sent";
  countCrash(change, []);
}

export function countCrash(change: Change, dropped: Heard[]): void {
  const { conversation } = change;
  conversation.crashes += 1;
  change.log.push({ message: "work interrupted", fields: { code: `crash_${conversation.crashes}` } });
  change.happenings.push({ type: "trouble", code: "interrupted" });
  for (const event of dropped) {
    change.happenings.push({ type: "input", input: event });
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
  for (const turn of running) {
    haltTurn(
      change,
      turn,
      { state: "failed", code: "crashed", notice: INTERNAL_ERROR },
      "Withdrawn after an error.",
    );
  }
}
