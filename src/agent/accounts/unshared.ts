import { quote } from "../memory/quote.js";
import type { Conversation } from "../runtime/conversation.js";
import type { Turn } from "../turn/state.js";

/** This person's private answers in the conversation, as earlier turns. */
export function unsharedAnswers(
  { shareOffers = [], outbox }: Conversation,
  person: { id: string },
): Pick<Turn, "id" | "messages" | "calls" | "exposure">[] {
  return shareOffers
    .filter(({ turn }) => turn.requester.id === person.id)
    .map(({ id, turn: { text, exposure = [] } }) => {
      const answer = outbox.find(({ key }) => key === id)?.content?.markdown ?? "";
      const asked = quote("note", `Your private answer to ${JSON.stringify(text)} was:`);
      return {
        id,
        exposure,
        calls: [],
        messages: [
          { role: "user", text: asked },
          { role: "assistant", text: answer, calls: [] },
        ],
      };
    });
}
