import type { ConversationFile } from "../../ports/working-set.js";
import { clip, oneLine } from "../../util/text.js";
import type { Command } from "../commands/parse.js";
import { respond, whisper } from "../delivery/outbox.js";
import { digest, idForEvent } from "../ids.js";
import { LIMITS } from "../limits.js";
import { quote, quoteMessage } from "../memory/quote.js";
import { addToWorkingSet, urlsIn } from "../memory/working-set.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedMessage } from "../runtime/events.js";
import { NO_MODEL } from "./rounds.js";
import type { Request } from "./state.js";
import { openTurn } from "./turns.js";

export const isFull = ({ conversation }: Change): boolean => conversation.turns.length >= LIMITS.openTurns;

export function startTurn(change: Change, message: ResolvedMessage, command?: Command): void {
  if (!isFull(change)) {
    openTurn(change, toRequest(change, message), command);
    return;
  }
  const fix = "Decide or `stop` some of them, then send that again.";
  whisper(
    change,
    message,
    `This conversation is at its limit of ${LIMITS.openTurns} open requests. ${fix}`,
    "too_many_turns",
  );
}

/** A schedule's firing or an app's post. It is never a command, a vote or an answer, whatever it says. */
export function takeUnattended(change: Change, message: ResolvedMessage): void {
  if (message.refusal) respond(change, message, message.refusal);
  if (message.refusal || (message.person.app && message.brief === undefined)) return;
  change.conversation.joined = true;
  if (change.hasModel) startTurn(change, message);
  else respond(change, message, NO_MODEL);
}

/** Also puts the message's files on the working set, and its addresses if a person wrote it. */
export function toRequest(change: Change, message: ResolvedMessage): Request {
  const { conversation } = change;
  const id = idForEvent(change.conversationId, message.key);
  const unattended = message.scheduled || message.person.app;
  const { attachments = [] } = message;
  const files = attachments.slice(0, LIMITS.attachmentsPerMessage).map(
    (file, index): ConversationFile => ({
      ...file,
      id: `${digest([id, String(index)], 6)}/${clip(oneLine(file.name), 100)}`,
    }),
  );
  if (files.length < attachments.length) {
    respond(
      change,
      message,
      `I read at most ${LIMITS.attachmentsPerMessage} files from one message, so I've left the rest out.`,
    );
  }
  conversation.workingSet = addToWorkingSet(conversation.workingSet, {
    files,
    urls: unattended ? [] : urlsIn(message.text),
  });

  const quoted = quoteMessage(message, change.settings.timeZone);
  return {
    id,
    requester: message.person,
    place: message.place,
    address: message.address,
    unattended,
    instructions: message.instructions,
    text: message.text,
    quoted: message.brief === undefined ? quoted : `${quoted}\n${quote("note", message.brief)}`,
    fileIds: files.map((file) => file.id),
  };
}
