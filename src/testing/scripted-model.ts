import type { Model, ModelReply, ModelRequest } from "../ports/model.js";

type Call = { tool: string; args?: object };
type Answer = string | Call | Call[];

/** Text, a tool call, several calls at once, or a function that picks one of those. */
export type ScriptedReply = Answer | ((request: ModelRequest) => Answer | Promise<Answer>);

export interface ScriptedModel extends Model {
  /** What it has been asked, oldest first. */
  readonly requests: readonly ModelRequest[];
}

const SUMMARY_PROMPT = "Summarise this record";

/** A model that gives these replies in turn, and throws if it is asked once more. */
export function scriptedModel(...replies: ScriptedReply[]): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    name: "scripted",
    requests,
    async complete(request) {
      const last = request.messages.at(-1)?.text ?? "";
      // Summaries are made in the background, at moments that no script can foresee.
      if (request.system.startsWith(SUMMARY_PROMPT)) return toReply(last, 0);
      const number = requests.push(request);
      const reply = replies[number - 1];
      if (reply === undefined) {
        throw new Error(`The script has no reply ${number}. Add one that answers this:\n${last}`);
      }
      return toReply(typeof reply === "function" ? await reply(request) : reply, number);
    },
  };
}

function toReply(answer: Answer, number: number): ModelReply {
  const [text, wanted] = typeof answer === "string" ? [answer, []] : ["", [answer].flat()];
  const calls = wanted.map(({ tool, args = {} }, index) => ({
    id: `call_${number}_${index}`,
    name: tool,
    arguments: JSON.stringify(args),
  }));
  return { message: { role: "assistant", text, calls }, truncated: false };
}
