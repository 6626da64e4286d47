import { randomUUID } from "node:crypto";
import type { Log } from "../agent/ports/log.js";
import type { Model, ModelReply, ModelRequest, ToolRequest } from "../agent/ports/model.js";
import { ChatReader } from "./chat/reader.js";
import { chatBody } from "./chat/request.js";
import { Complaint } from "./complaint.js";
import { Connection, type ConnectionOptions } from "./connection.js";
import { type Dialect, lessonFrom } from "./dialect.js";
import { toModelError } from "./failures.js";
import { preparePrompt, wrapReplay } from "./prompt.js";
import type { Protocol } from "./protocol.js";
import { ResponsesReader } from "./responses/reader.js";
import { responsesBody } from "./responses/request.js";
import { ThinkFilter } from "./think-filter.js";

export interface ModelOptions extends ConnectionOptions {
  model: string;
  api: "responses" | "chat";
  log: Log;
}

const PROTOCOLS: Record<ModelOptions["api"], Protocol> = {
  chat: { path: "/chat/completions", body: chatBody, reader: (onText) => new ChatReader(onText) },
  responses: { path: "/responses", body: responsesBody, reader: (onText) => new ResponsesReader(onText) },
};

/** A model at OpenAI or a compatible server. Throws a `SetupError` if the key or the URL cannot work. */
export function createModel(options: ModelOptions): Model {
  const { model, api, apiKey, log } = options;
  const origin = { api, model };
  const protocol = PROTOCOLS[api];
  const connection = new Connection(options);
  let known: Dialect = {};
  let beginsInThought = false;

  async function ask(
    request: ModelRequest,
    dialect: Dialect,
    signal: AbortSignal,
    filter: ThinkFilter,
  ): Promise<ModelReply> {
    const body = protocol.body(preparePrompt(request, origin, dialect), dialect);
    const reader = protocol.reader((delta) => filter.push(delta));
    await connection.exchange(protocol.path, body, reader, signal);
    signal.throwIfAborted();

    const { calls, truncated, tokens, replay } = reader.finish();
    filter.end(truncated);
    beginsInThought = filter.beganInThought;
    return {
      message: {
        role: "assistant",
        text: filter.text,
        calls: truncated ? [] : tidyCalls(calls),
        ...(replay && { replay: wrapReplay(origin, replay) }),
      },
      truncated,
      ...(tokens !== undefined && { tokens }),
    };
  }

  /** Only lessons that led to a reply are kept, so a misread error cannot spoil later requests. */
  function keep({ staleReplay: _, ...lessons }: Dialect): void {
    const next = { ...known, ...lessons };
    if (JSON.stringify(next) === JSON.stringify(known)) return;
    known = next;
    log.info({ model, ...lessons }, "Adapted requests to the model server");
  }

  return {
    name: model,
    async complete(request, { signal, onText = () => {} }) {
      const dialect = known;
      const lessons: Dialect = {};
      for (;;) {
        const filter = new ThinkFilter(onText, beginsInThought);
        try {
          const reply = await ask(request, { ...dialect, ...lessons }, signal, filter);
          keep(lessons);
          return reply;
        } catch (error) {
          signal.throwIfAborted();
          const mayResend = error instanceof Complaint && !filter.text;
          const lesson = mayResend && lessonFrom(error, { ...dialect, ...lessons }, request.maxOutputTokens);
          if (!lesson) throw toModelError(error, apiKey, hasImages(request));
          Object.assign(lessons, lesson);
        }
      }
    },
  };
}

function hasImages({ messages }: ModelRequest): boolean {
  return messages.some((message) => message.role === "user" && message.images?.length);
}

function tidyCalls(calls: ToolRequest[]): ToolRequest[] {
  const ids = new Set<string>();
  return calls.map((call) => {
    const id = call.id && !ids.has(call.id) ? call.id : `call_${randomUUID().replaceAll("-", "")}`;
    ids.add(id);
    const hasArguments = !["", "null"].includes(call.arguments.trim());
    return { id, name: call.name, arguments: hasArguments ? call.arguments : "{}" };
  });
}
