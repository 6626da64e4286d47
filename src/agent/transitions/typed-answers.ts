import { optionsOf } from "../cards.js";
import { bareWords } from "../commands/parse.js";
import type { HeardMessage } from "../heard.js";
import { type OpenCard, openCards } from "../state.js";
import { dropCall } from "./calls.js";
import type { Change } from "./change.js";
import { answer } from "./decisions.js";
import { toRequest } from "./requests.js";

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
  const isPosition = /^\d+$/.test(typed) && !numbered.some(({ option }) => /^\W*\d/.test(option));
  return isPosition && Number(typed) <= numbered.length
    ? numbered[Number(typed) - 1]
    : choices.find(({ option }) => bareWords(option) === typed);
}

export function takeTypedChoice(change: Change, message: HeardMessage, { question, option }: Choice): void {
  answerWhereTyped(change, message, question, option, `The answer is: ${option}`);
}

/** It may answer several questions, or be a new request, so the model reads it before any more are put. */
export function takeFreeAnswer(change: Change, message: HeardMessage, question: OpenCard): void {
  const { quoted, fileIds } = toRequest(change, message);
  const files = fileIds.length > 0 ? `\nThey attached, for read_attachment: ${JSON.stringify(fileIds)}` : "";
  const result = `They typed this, which may be their answer or a new request:\n${quoted}${files}`;
  answerWhereTyped(change, message, question, message.text, result);
  for (const { turn, call, interaction } of openCards([question.turn])) {
    if (interaction.kind !== "question") continue;
    const reason = "they typed a reply first. Ask again if it does not answer this.";
    dropCall(change, turn, call, "skipped", "Closed by a typed reply.", reason);
  }
}

function answerWhereTyped(
  change: Change,
  message: HeardMessage,
  question: OpenCard,
  shown: string,
  result: string,
): void {
  // A Slack DM has many threads; carry on in the one that they wrote in.
  question.turn.address = message.address;
  answer(change, question, shown, result);
}
