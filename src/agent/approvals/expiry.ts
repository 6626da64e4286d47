import { code, mention } from "../../util/wording.js";
import { dropCall, hasChanged } from "../calls/calls.js";
import { tell } from "../delivery/outbox.js";
import type { Change } from "../runtime/change.js";
import { isHeld } from "../suspension/needs.js";
import { remind } from "./interactions.js";
import { openCards } from "./open-cards.js";

/** What changes with nobody acting: time passes, and a deployment may bring different tools. */
export function tendCards(change: Change): void {
  for (const card of openCards(change.conversation.turns)) {
    const { turn, call, interaction } = card;
    if (isHeld(call)) continue;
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
