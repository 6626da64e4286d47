import { mayReset } from "../access/rules.js";
import { type OpenCard, openCards } from "../approvals/open-cards.js";
import { choiceIn, takeFreeAnswer, takeTypedChoice } from "../approvals/typed-answers.js";
import { AMBIGUOUS_VOTE, takeTypedVote, votableCards } from "../approvals/typed-votes.js";
import { type Command, isStop, parseCommand, voteIn } from "../commands/parse.js";
import { decline, whisper } from "../delivery/outbox.js";
import { idForEvent } from "../ids.js";
import { quoteRemarks } from "../memory/quote.js";
import { recordNote } from "../memory/record.js";
import { sharesIn } from "../models/choice.js";
import { type Change, turnsOf } from "../runtime/change.js";
import type { ResolvedMessage } from "../runtime/events.js";
import { heed, withdrawCards } from "./corrections.js";
import { isFull, refusesMore, startTurn, takeUnattended, toRequest } from "./requests.js";
import { stopOwnTurns, takeStop } from "./stop.js";
import { join } from "./turns.js";

export function takeMessage(change: Change, message: ResolvedMessage): void {
  if (message.scheduled || message.person.app) takeUnattended(change, message);
  else if (!message.forwarded) takePersonsMessage(change, message);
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
  if (message.earlier) {
    recordNote(
      change,
      `${idForEvent(change.conversationId, message.key)}.before`,
      message.earlier.text,
      message.earlier.exposure,
    );
  }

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
  if (message.refusal || !conversation.joined) return;
  const remark = { at: message.at, author: message.person, text: message.text };
  const text = quoteRemarks([remark], sharesIn(change.settings, message.place).earlierThread);
  if (text) recordNote(change, idForEvent(change.conversationId, message.key), text);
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
