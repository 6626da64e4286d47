import { DELEGATE } from "../../ports/tools.js";
import type { ConversationFile } from "../../ports/working-set.js";
import { type Command, isInstant } from "../commands/parse.js";
import { respond, whisper } from "../delivery/outbox.js";
import { appsAmong, joinExposure } from "../guard/exposure.js";
import { idForEvent } from "../ids.js";
import { INBOX_FULL, LIMITS } from "../limits.js";
import { quote, quoteMessage } from "../memory/quote.js";
import { sum } from "../memory/tokens.js";
import { addToWorkingSet, fileId, urlsIn } from "../memory/working-set.js";
import { sharesIn } from "../models/choice.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedMessage } from "../runtime/events.js";
import { surroundingsOf } from "./context.js";
import { NO_MODEL } from "./rounds.js";
import type { Request } from "./state.js";
import { openTurn } from "./turns.js";

const DELEGABLE_LENGTH = 40;

export const TOO_MANY_TURNS = `This conversation is at its limit of ${LIMITS.openTurns} open requests. Decide or \`stop\` some of them, then send that again.`;

/** Commands that end at once take no place, so that `status` works when it is needed most. */
export function isFull({ conversation }: Change): boolean {
  return conversation.turns.filter(({ command }) => !isInstant(command)).length >= LIMITS.openTurns;
}

/** Says so, if the conversation holds all the messages that it may which Errand has yet to begin on. Instant commands have as much room again. */
export function refusesMore(change: Change, message: ResolvedMessage, command?: Command): boolean {
  const alike = change.conversation.turns.filter((turn) => isInstant(turn.command) === isInstant(command));
  const unread = sum(alike, (turn) => turn.unread.length + (turn.begun ? 0 : turn.messages.length));
  if (unread >= LIMITS.inboxDepth) whisper(change, message, INBOX_FULL, "too_many_messages");
  return unread >= LIMITS.inboxDepth;
}

export function startTurn(change: Change, message: ResolvedMessage, command?: Command): void {
  if (isFull(change) && !isInstant(command)) {
    whisper(change, message, TOO_MANY_TURNS, "too_many_turns");
  } else if (!refusesMore(change, message, command)) openTurn(change, toRequest(change, message), command);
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
  const files = attachments
    .slice(0, LIMITS.attachmentsPerMessage)
    .map((file, index): ConversationFile => ({ ...file, id: fileId([id, String(index)], file.name) }));
  if (files.length < attachments.length) {
    respond(
      change,
      message,
      `I read at most ${LIMITS.attachmentsPerMessage} files from one message, so I've left the rest out.`,
    );
  }
  const around = surroundingsOf(message, sharesIn(change.settings, message.place).earlierThread);
  const isNew = ({ name, bytes }: ConversationFile): boolean =>
    !conversation.workingSet.files.some((known) => known.name === name && known.bytes === bytes);
  const pictures = [...(message.earlier?.pictures ?? []), ...around.pictures.filter(isNew)];
  conversation.workingSet = addToWorkingSet(conversation.workingSet, {
    files: [...around.files, ...pictures, ...files],
    // A greeting has no use for a helper.
    tools: message.text.length >= DELEGABLE_LENGTH ? [DELEGATE] : [],
    urls: unattended ? [] : urlsIn(message.text),
  });

  const brief = message.brief && quote("note", message.brief);
  return {
    id,
    requester: message.person,
    place: message.place,
    address: message.address,
    unattended,
    exposure: joinExposure(message.exposure, around.exposure, appsAmong([{ author: message.person }])),
    instructions: message.instructions,
    groupId: message.alert?.groupId,
    text: message.text,
    quoted: [quoteMessage(message, change.settings.timeZone), around.text, brief].filter(Boolean).join("\n"),
    fileIds: [...new Set([...files, ...pictures].map((file) => file.id))],
  };
}
