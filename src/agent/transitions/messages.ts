import { optionsOf } from "../cards.js";
import { bareWords, type Command, parseCommand, voteIn } from "../commands/parse.js";
import type { HeardMessage } from "../heard.js";
import { idForEvent } from "../ids.js";
import { quoteRemarks } from "../memory/quote.js";
import { sharesOf } from "../memory/tokens.js";
import { isRequestersAlone } from "../rules/policy.js";
import { type OpenCard, openCards, type Turn } from "../state.js";
import { mention } from "../wording.js";
import { frontCalls } from "../work.js";
import { dropCall, NEW_MESSAGE_FIRST, settleCall } from "./calls.js";
import { policyOf } from "./cards.js";
import type { Change } from "./change.js";
import { answer } from "./decisions.js";
import { decline, whisper } from "./outbox.js";
import { recordNote } from "./record.js";
import { startTurn, takeUnattended, toRequest } from "./requests.js";
import { stopOwnTurns, takeStop } from "./stop.js";
import { join } from "./turns.js";
import { takeTypedVote } from "./typed-votes.js";

const WITHDRAWN = "the requester sent a new message instead of approving it.";

export function takeMessage(change: Change, message: HeardMessage): void {
  if (message.scheduled || message.person.app) takeUnattended(change, message);
  else takePersonsMessage(change, message);
}

function takePersonsMessage(change: Change, message: HeardMessage): void {
  const { conversation } = change;
  const { person, text } = message;
  const vote = voteIn(text);
  const approvals = openCards(conversation.turns).filter(
    ({ interaction }) => interaction.kind === "approval" && !interaction.routed,
  );
  const isVote = vote !== undefined && approvals.length > 0;
  const isStop = bareWords(text) === "stop";
  const question = openCards(ownTurns(change, message)).find(
    ({ interaction }) => interaction.kind === "question",
  );
  const option = question && optionMeant(question, text);
  const isListenedTo = question
    ? option !== undefined || !talksToOthers(message)
    : conversation.listeningTo.includes(person.id) && message.mentions.length === 0;

  if (!message.addressed && !isListenedTo && !isVote && !(isStop && conversation.turns.length > 0)) {
    overhear(change, message);
    return;
  }
  if (message.refusal) {
    whisper(change, message, message.refusal);
    return;
  }
  if (message.addressed) takeFloor(change, message);

  const command = parseCommand(text, (name) => change.tools.traits(name) !== undefined);
  if (isVote) typedVote(change, message, approvals, vote);
  else if (question && option) typedAnswer(change, message, question, option, `The answer is: ${option}`);
  else if (isStop) takeStop(change, message);
  else if (command) takeCommand(change, message, command);
  else if (question) typedAnswer(change, message, question, text, freeAnswer(change, message));
  else if (!change.hasModel) startTurn(change, message, { name: "search" });
  else takeRequest(change, message);
}

/** A bare "@Bob" may well be the answer to "Who?". */
function talksToOthers({ text, mentions }: HeardMessage): boolean {
  const rest = mentions.reduce((words, { name }) => words.replaceAll(`@${name}`, ""), text);
  return mentions.length > 0 && /[\p{L}\p{N}]/u.test(rest.replace(/\band\b/gi, ""));
}

function ownTurns({ conversation }: Change, { person }: HeardMessage): Turn[] {
  return conversation.turns.filter((turn) => turn.requester.id === person.id);
}

/** People's talk with each other gets no reply, but is there to be asked about later. */
function overhear(change: Change, message: HeardMessage): void {
  const { conversation } = change;
  if (message.mentions.length > 0) {
    const talking = [message.person, ...message.mentions].map(({ id }) => id);
    conversation.listeningTo = conversation.listeningTo.filter((id) => !talking.includes(id));
  }
  if (message.refusal || !conversation.joined) return;
  const remark = { at: message.at, author: message.person, text: message.text };
  const text = quoteRemarks([remark], sharesOf(change.settings.model.contextTokens).earlierThread);
  if (text) recordNote(change, idForEvent(change.conversationId, message.key), text);
}

/** Errand is now talking to this person, and to those whose requests are still open. */
function takeFloor(change: Change, message: HeardMessage): void {
  const { conversation } = change;
  const hasOpenTurn = (id: string): boolean => conversation.turns.some((turn) => turn.requester.id === id);
  conversation.listeningTo = [
    ...new Set([...conversation.listeningTo.filter(hasOpenTurn), message.person.id]),
  ];
  conversation.joined = true;
  if (message.earlier) {
    recordNote(change, `${idForEvent(change.conversationId, message.key)}.before`, message.earlier);
  }
}

function typedVote(
  change: Change,
  message: HeardMessage,
  [card, ...others]: OpenCard[],
  vote: "approve" | "deny",
): void {
  if (card && others.length === 0) takeTypedVote(change, card, message, vote);
  else {
    decline(change, message, "More than one card waits here, so please use the buttons on the one you mean.");
  }
}

/** The option that was typed out, or whose number was. If any option is a number, numbers are not positions. */
function optionMeant({ call }: OpenCard, text: string): string | undefined {
  const options = optionsOf(call);
  const typed = bareWords(text);
  const isPosition = /^\d+$/.test(typed) && !options.some((option) => /^\W*\d/.test(option));
  return (
    options.find((option) => bareWords(option) === typed) ??
    (isPosition ? options[Number(typed) - 1] : undefined)
  );
}

function freeAnswer(change: Change, message: HeardMessage): string {
  const { quoted, fileIds } = toRequest(change, message);
  const files = fileIds.length > 0 ? `\nThey attached, for read_attachment: ${JSON.stringify(fileIds)}` : "";
  return `They typed this, which may be their answer or a new request:\n${quoted}${files}`;
}

function typedAnswer(
  change: Change,
  message: HeardMessage,
  card: OpenCard,
  shown: string,
  result: string,
): void {
  // A Slack DM has many threads; carry on in the one that they wrote in.
  card.turn.address = message.address;
  answer(change, card, shown, result);
}

function takeCommand(change: Change, message: HeardMessage, command: Command): void {
  if (command.name === "reset") stopOwnTurns(change, message.person);
  startTurn(change, message, command);
}

function takeRequest(change: Change, message: HeardMessage): void {
  const turns = ownTurns(change, message);
  const busy = turns.findLast(
    ({ state, command, unattended, ending, address }) =>
      state === "running" && !command && !unattended && !ending && address.thread === message.address.thread,
  );
  for (const turn of turns) {
    const withdrawn = openCards([turn]).filter(
      (card) =>
        card.interaction.kind === "approval" && isRequestersAlone(policyOf(change, card), turn.requester.id),
    );
    if (turn === busy || withdrawn.length > 0) holdBackWrites(change, turn);
    const footer = `Withdrawn: ${mention(turn.requester)} sent a new message instead.`;
    for (const { call } of withdrawn) dropCall(change, turn, call, "withdrawn", footer, WITHDRAWN);
  }
  if (!busy) startTurn(change, message);
  else if (busy.begun) busy.unread.push(toRequest(change, message));
  else join(change, busy, toRequest(change, message));
}

/**
 * The message may be a correction, so the model reads it before another write starts. A write still
 * goes ahead if others approved it, or if the requester has approved it and it is next.
 */
function holdBackWrites(change: Change, turn: Turn): void {
  const next = frontCalls(turn);
  for (const call of turn.calls) {
    if (call.effect !== "write" || call.state !== "ready" || call.unknownAttempts.length > 0) continue;
    const isApproved = call.approvers.some(({ id }) => id !== turn.requester.id || next.includes(call));
    if (!isApproved) settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
  }
}
