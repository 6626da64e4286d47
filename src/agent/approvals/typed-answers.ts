import { dropCall } from "../calls/calls.js";
import { bareWords } from "../commands/parse.js";
import { tell } from "../delivery/outbox.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedMessage } from "../runtime/events.js";
import { heed } from "../turn/corrections.js";
import { toRequest } from "../turn/requests.js";
import { isPrivate } from "../turn/state.js";
import { optionsOf } from "./cards.js";
import { answer } from "./decisions.js";
import { type OpenCard, openCards } from "./open-cards.js";

const OVERTAKEN = "Closed by a typed reply.";
const ASK_AGAIN = "they typed a reply first. Ask again if it does not answer this.";
const STILL_WAITING =
  "I'll read that once the card that still waits is decided. If it was a new request, please send it again.";

export interface Choice {
  question: OpenCard;
  option: string;
}

/** The option that was typed out, of any question, or whose number was, of the first. */
export function choiceIn(text: string, questions: OpenCard[]): Choice | undefined {
  const typed = bareWords(text);
  const choices = questions.flatMap((question) =>
    optionsOf(question.call).map((option) => ({ question, option })),
  );
  const numbered = choices.filter(({ question }) => question === questions[0]);
  // If any option is a number, numbers are not positions.
  const isPosition = /^\d+$/.test(typed) && !choices.some(({ option }) => /^\W*\d/.test(option));
  return isPosition ? numbered[Number(typed) - 1] : choices.find(({ option }) => bareWords(option) === typed);
}

export function takeTypedChoice(
  change: Change,
  message: ResolvedMessage,
  { question, option }: Choice,
): void {
  answerWhereTyped(change, message, question, option, `The answer is: ${option}`);
}

/** It may answer several questions, or be a new request, so the model reads it before any more are put. */
export function takeFreeAnswer(change: Change, message: ResolvedMessage, question: OpenCard): void {
  const { quoted, fileIds } = toRequest(change, message);
  const files = fileIds.length > 0 ? `\nThey attached, for read_attachment: ${JSON.stringify(fileIds)}` : "";
  const result = `They typed this, which may be their answer or a new request:\n${quoted}${files}`;
  heed(change, message, question.turn);
  answerWhereTyped(change, message, question, message.text, result);
  const { turn } = question;
  // A person is now talking to it, so a scheduled task gets the tools of any request.
  turn.unattended = undefined;
  for (const { call, interaction } of openCards([turn])) {
    if (interaction.kind === "question" && !call.need)
      dropCall(change, turn, call, "skipped", OVERTAKEN, ASK_AGAIN);
  }
  if (openCards([turn]).length > 0) tell(change, turn, STILL_WAITING);
}

function answerWhereTyped(
  change: Change,
  message: ResolvedMessage,
  question: OpenCard,
  shown: string,
  result: string,
): void {
  // A Slack DM has many threads; carry on in the one that they wrote in.
  if (!isPrivate(question.turn)) question.turn.address = message.address;
  answer(change, question, shown, result);
}
