import { z } from "zod";
import type { JsonObject } from "../../../ports/json.js";
import type { Answer, Need } from "../../../ports/suspension.js";
import { Unaskable } from "./fields.js";
import { Form } from "./form.js";

/** So that a card can show all of it. */
const LONGEST_URL = 1500;

const NOT_PAIRS = 'Write the further answers as key=value, or as key="two words".';

const PARAMS = z.union([
  z.object({ mode: z.literal("url"), message: z.string(), url: z.string() }),
  z.object({ mode: z.literal("form").optional(), message: z.string(), requestedSchema: z.unknown() }),
]);

/** As the server takes it. */
export type Reply = { action: Answer["action"]; content?: JsonObject };

/** One elicitation, in either protocol. */
export interface Question {
  need: Need;
  /** The reply to send, or else what to ask next. */
  take(answer: Answer): { reply: Reply } | { again: Need };
}

/** `declined` tells the model why nobody was asked. */
export function readQuestion(server: string, params: unknown): Question | { declined: string } {
  try {
    const { data } = PARAMS.safeParse(params);
    if (!data) throw new Unaskable("it is not valid MCP");
    return data.mode === "url"
      ? pageQuestion(server, data.message, data.url)
      : formQuestion(server, new Form(data.message, data.requestedSchema));
  } catch (error) {
    if (!(error instanceof Unaskable)) throw error;
    return { declined: `Errand declined a question from ${server}, and asked nobody: ${error.message}.` };
  }
}

function pageQuestion(server: string, message: string, address: string): Question {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Unaskable("its link is not an http or https address");
  if (url.username || url.password)
    throw new Unaskable("its link has a user name, which can disguise the host");
  if (url.href.length > LONGEST_URL) throw new Unaskable(`its link is over ${LONGEST_URL} characters`);
  return {
    need: { kind: "url", server, message, url: url.href },
    take: ({ action }) => ({ reply: { action } }),
  };
}

function formQuestion(server: string, form: Form): Question {
  const need = { kind: "form", server, message: form.message, fields: form.fields() } as const;
  return {
    need,
    take({ action, values = {}, text }) {
      if (action !== "accept") return { reply: { action } };
      const read = text ? { problem: NOT_PAIRS } : form.read(values);
      if ("content" in read) return { reply: { action, content: read.content } };
      return { again: { ...need, fields: form.fields(values), problem: read.problem } };
    },
  };
}
