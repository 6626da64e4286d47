import { mayReset } from "../access/rules.js";
import { takeAlertMessage } from "../alerts/thread.js";
import { type OpenCard, openCards } from "../approvals/open-cards.js";
import { choiceIn, takeFreeAnswer, takeTypedChoice } from "../approvals/typed-answers.js";
import { AMBIGUOUS_VOTE, takeTypedVote, votableCards } from "../approvals/typed-votes.js";
import { type Command, isStop, parseCommand, voteIn } from "../commands/parse.js";
import { decline, whisper } from "../delivery/outbox.js";
import { historyJournal, idForEvent } from "../ids.js";
import { recordNote } from "../memory/record.js";
import { addToWorkingSet } from "../memory/working-set.js";
import { sharesIn } from "../models/choice.js";
import { type Change, turnsOf } from "../runtime/change.js";
import type { Context, ResolvedMessage } from "../runtime/events.js";
import type { Noted } from "../runtime/inputs.js";
import { contextOf } from "./context.js";
import { heed, withdrawCards } from "./corrections.js";
import { isFull, refusesMore, startTurn, takeUnattended, toRequest } from "./requests.js";
import { stopOwnTurns, takeStop } from "./stop.js";
import { join } from "./turns.js";

const MOST_OVERHEARD = 50;

export function takeMessage(change: Change, message: ResolvedMessage): void {
  if (message.forwarded) return;
  if (message.alert) takeAlertMessage(change, message, message.alert);
  else if (message.scheduled || message.person.app) takeUnattended(change, message);
  else if (!message.isRepeat || recallOverheard(change, message)) takePersonsMessage(change, message);
}

export function takeNote(change: Change, { key, text, exposure }: Noted): void {
  change.conversation.joined = true;
  recordNote(change, idForEvent(change.conversationId, key), text, exposure);
}

/** An edited message takes the place of its first version, if that got no answer. */
function recallOverheard(
  { conversation, conversationId, journals }: Change,
  { key }: ResolvedMessage,
): boolean {
  const id = idForEvent(conversationId, key);
  if (!conversation.overheard?.includes(id)) return false;
  conversation.overheard = conversation.overheard.filter((other) => other !== id);
  journals.push({ type: "remove", journal: historyJournal(conversationId), ids: [id] });
  return true;
}

function takePersonsMessage(change: Change, message: ResolvedMessage): void {
  const { conversation } = change;
  const { person, text } = message;
  const vote = voteIn(text);
  const approvals = votableCards(conversation.turns);
  const isVote = vote !== undefined && approvals.length > 0;
  const questions = openCards(turnsOf(change, message.person)).filter(
    ({ call, interaction }) => interaction.kind === "question" && !interaction.isPrivate && !call.need,
  );
  const [question] = questions;
  const choice = choiceIn(text, questions);
  const isListenedTo = question
    ? choice !== undefined || !talksToOthers(message)
    : conversation.listeningTo.includes(person.id) && message.mentions.length === 0;

  if (!message.addressed && !isListenedTo && !isVote && !(isStop(text) && conversation.turns.length > 0)) {
    overhear(change, message);
    return;
  }
  if (message.refusal) {
    whisper(change, message, message.refusal);
    return;
  }
  if (message.addressed) takeFloor(change, message);
  if (message.earlier)
    remember(change, `${idForEvent(change.conversationId, message.key)}.before`, message.earlier);

  const command = parseCommand(
    text,
    (name) => change.tools.traits(name) !== undefined,
    !!change.tools.accounts,
  );
  if (isVote) typedVote(change, message, [...approvals, ...questions], vote);
  else if (choice) takeTypedChoice(change, message, choice);
  else if (isStop(text)) takeStop(change, message);
  else if (command) takeCommand(change, message, command);
  else if (question) takeFreeAnswer(change, message, question);
  else if (!change.hasModel) startTurn(change, message, { name: "search" });
  else takeRequest(change, message);
}

/** A bare "@Bob" may well be the answer to "Who?". */
function talksToOthers({ text, mentions }: ResolvedMessage): boolean {
  const rest = mentions.reduce((words, { name }) => words.replaceAll(`@${name}`, ""), text);
  return mentions.length > 0 && /[\p{L}\p{N}]/u.test(rest.replace(/\band\b/gi, ""));
}

/** People's talk with each other gets no reply, but is there to be asked about later. */
function overhear(change: Change, message: ResolvedMessage): void {
  const { conversation } = change;
  if (message.mentions.length > 0) {
    const talking = [message.person, ...message.mentions].map(({ id }) => id);
    conversation.listeningTo = conversation.listeningTo.filter((id) => !talking.includes(id));
  }
  const id = idForEvent(change.conversationId, message.key);
  conversation.overheard = [...(conversation.overheard ?? []), id].slice(-MOST_OVERHEARD);
  if (message.refusal || !conversation.joined) return;
  const { at, person: author, text, attachments, embeds = [] } = message;
  const tokens = sharesIn(change.settings, message.place).earlierThread;
  const context = contextOf([{ at, author, text, attachments }, ...embeds], tokens);
  if (context) remember(change, id, context);
}

function remember(change: Change, id: string, { text, exposure, files }: Context): void {
  change.conversation.workingSet = addToWorkingSet(change.conversation.workingSet, { files });
  recordNote(change, id, text, exposure);
}

/** Errand is now talking to this person, and to those whose requests are still open. */
function takeFloor(change: Change, message: ResolvedMessage): void {
  const { conversation } = change;
  const hasOpenTurn = (id: string): boolean => conversation.turns.some((turn) => turn.requester.id === id);
  conversation.listeningTo = [
    ...new Set([...conversation.listeningTo.filter(hasOpenTurn), message.person.id]),
  ];
  conversation.joined = true;
}

function typedVote(
  change: Change,
  message: ResolvedMessage,
  [card, ...others]: OpenCard[],
  vote: "approve" | "deny",
): void {
  if (card && others.length === 0) takeTypedVote(change, card, { ...message, denies: vote === "deny" });
  else decline(change, message, AMBIGUOUS_VOTE);
}

function takeCommand(change: Change, message: ResolvedMessage, command: Command): void {
  const { person, place } = message;
  if (command.name === "reset" && mayReset(change.settings, person, place)) stopOwnTurns(change, person);
  startTurn(change, message, command);
}

function takeRequest(change: Change, message: ResolvedMessage): void {
  const busy = turnsOf(change, message.person).findLast(
    ({ state, command, unattended, ending, address }) =>
      state === "running" && !command && !unattended && !ending && address.thread === message.address.thread,
  );
  heed(change, message, busy);
  withdrawCards(change, message);
  if (!busy || isFull(change)) startTurn(change, message);
  else if (refusesMore(change, message)) return;
  else if (busy.begun) busy.unread.push(toRequest(change, message));
  else join(change, busy, toRequest(change, message));
}
