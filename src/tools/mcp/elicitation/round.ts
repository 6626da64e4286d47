import { z } from "zod";
import { isObject, type Json } from "../../../ports/json.js";
import { type Answer, Suspended } from "../../../ports/suspension.js";
import { clip } from "../../../util/text.js";
import { ToolError } from "../../define-tool.js";
import { type Reply, readQuestion } from "./question.js";

/** It is stored with the conversation. */
const MOST_STATE_KB = 256;
const UNSERVED = new Map([
  ["sampling/createMessage", "to use the model (sampling)"],
  ["roots/list", "for a list of folders (roots)"],
]);

const ROUND = z.object({
  /** Tells this state from a sign-in's, and from that of a call whose arguments have been edited since. */
  elicitationOf: z.string(),
  /** The server refused the call until its pages are visited, and takes no replies. */
  isRefusal: z.boolean(),
  requestState: z.string().optional(),
  /** The first is the one being asked. */
  waiting: z.array(z.tuple([z.string(), z.custom<Json>()])),
  replies: z.array(z.tuple([z.string(), z.custom<Reply>()])),
  notes: z.array(z.string()),
});

/** All that a server wants before the call is made again. It is plain data, which outlives the process. */
export type Round = z.infer<typeof ROUND>;

export function roundIn(answer: Answer | undefined, callKey: string): Round | undefined {
  const { data } = ROUND.safeParse(answer?.state);
  return data?.elicitationOf === callKey ? data : undefined;
}

/** Refuses them all before anyone is asked, if one of them cannot be served. */
export function questionsIn(server: string, inputRequests: object): Round["waiting"] {
  return Object.entries(inputRequests).map(([key, request]) => {
    const { method, params = null } = isObject(request) ? request : { method: null };
    if (method === "elicitation/create") return [key, params];
    const what = UNSERVED.get(String(method)) ?? `for ${clip(JSON.stringify(method ?? null), 60)}`;
    throw new ToolError(`Not run: the MCP server ${server} asks ${what}, which Errand does not offer.`);
  });
}

/** Takes the answer to the first question, and throws `Suspended` until none is left. Gives the next call's extra params. */
export function settle(server: string, round: Round, notes: Set<string>, answer?: Answer): object {
  const { waiting, isRefusal, requestState } = round;
  const replies = [...round.replies];
  for (const [index, [key, params]] of waiting.entries()) {
    const question = readQuestion(server, params);
    if ("declined" in question) {
      // A server that asks it once more cannot do without.
      if (isRefusal || (!answer && round.notes.includes(question.declined))) {
        throw new ToolError(`Not run. ${question.declined}`);
      }
      notes.add(question.declined);
      replies.push([key, { action: "decline" }]);
      continue;
    }
    const taken = answer && index === 0 ? question.take(answer) : { again: question.need };
    if ("again" in taken) {
      const state = JSON.stringify({ ...round, waiting: waiting.slice(index), replies, notes: [...notes] });
      if (Buffer.byteLength(state) > MOST_STATE_KB * 1024) {
        throw new ToolError(
          `Not run: the questions of the MCP server ${server} are over ${MOST_STATE_KB} KB.`,
        );
      }
      throw new Suspended({ ...taken.again, state: JSON.parse(state) });
    }
    if (isRefusal && taken.reply.action !== "accept") {
      throw new ToolError(`Not run: they declined to open the page that ${server} needs.`);
    }
    replies.push([key, taken.reply]);
  }
  return {
    ...(!isRefusal && replies.length > 0 && { inputResponses: Object.fromEntries(replies) }),
    ...(requestState !== undefined && { requestState }),
  };
}
