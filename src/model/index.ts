import { randomUUID } from "node:crypto";
import type { Log } from "../ports/log.js";
import {
  type CompleteOptions,
  type Model,
  type ModelReply,
  type ModelRequest,
  type ToolRequest,
  UnexplainedRefusal,
} from "../ports/model.js";
import type { ReasoningEffort } from "../ports/settings.js";
import { ChatReader } from "./chat/reader.js";
import { chatBody } from "./chat/request.js";
import { Connection, type ConnectionOptions } from "./connection.js";
import { type Dialect, GUESSES, lessonFrom } from "./dialect.js";
import { ErrorResponse } from "./error-response.js";
import { toModelError } from "./failures.js";
import { preparePrompt } from "./prompt.js";
import type { Protocol } from "./protocol.js";
import { ResponsesReader } from "./responses/reader.js";
import { responsesBody } from "./responses/request.js";
import { ThinkFilter } from "./think-filter.js";

export interface ModelOptions extends ConnectionOptions {
  model: string;
  api: "responses" | "chat";
  /** Sent for as long as the server takes it. */
  reasoning?: ReasoningEffort;
  log: Log;
}

const PROTOCOLS: Record<ModelOptions["api"], Protocol> = {
  chat: { path: "/chat/completions", body: chatBody, reader: (listener) => new ChatReader(listener) },
  responses: { path: "/responses", body: responsesBody, reader: (listener) => new ResponsesReader(listener) },
};

/** A model at OpenAI or a compatible server. Throws a `SetupError` if the key or the URL cannot work. */
export function createModel(options: ModelOptions): Model {
  const { model, api, apiKey, reasoning, log } = options;
  const origin = { api, model };
  const protocol = PROTOCOLS[api];
  const connection = new Connection(options);
  let known: Dialect = {};
  /** Guesses that have helped once. That may have been chance, so they are kept only the second time. */
  const hasHelped = new Set<Dialect>();
  let beginsInThought = false;

  const bodyOf = (request: ModelRequest, dialect: Dialect): object =>
    protocol.body({ reasoning, ...preparePrompt(request, origin, dialect) }, dialect);

  async function ask(
    body: object,
    { signal, onOutput }: CompleteOptions,
    filter: ThinkFilter,
  ): Promise<ModelReply> {
    const reader = protocol.reader({
      text(delta) {
        filter.push(delta);
        onOutput?.(delta);
      },
      unseen: (delta) => onOutput?.(delta),
    });
    await connection.exchange(protocol.path, body, reader, signal);
    signal.throwIfAborted();

    const { calls, truncated, usage, replay, webSources } = reader.finish();
    filter.end(truncated);
    beginsInThought = filter.beganInThought;
    return {
      ...(webSources && { webSources }),
      message: {
        role: "assistant",
        text: filter.text,
        calls: truncated ? [] : tidyCalls(calls),
        ...(replay && { replay: { ...origin, data: replay } }),
      },
      truncated,
      ...usage,
    };
  }

  /** Only lessons that led to a reply are kept, so a misread error cannot spoil later requests. */
  function keep({ staleReplay: _, ...lessons }: Dialect): void {
    const next = { ...known, ...lessons };
    if (JSON.stringify(next) === JSON.stringify(known)) return;
    known = next;
    log.info({ model, ...lessons }, "Adapted requests to the model server");
  }

  /** Those that would make a request that has not been tried. */
  function guessesFor(request: ModelRequest, dialect: Dialect): Dialect[] {
    const bodies = [{}, ...GUESSES].map((guess) => JSON.stringify(bodyOf(request, { ...dialect, ...guess })));
    return GUESSES.filter((_, index) => bodies.indexOf(bodies[index + 1] ?? "") > index);
  }

  return {
    name: model,
    async complete(request, options) {
      const { signal, onText = () => {} } = options;
      let dialect = known;
      const lessons: Dialect = {};
      let guesses: Dialect[] | undefined;
      let guess: Dialect | undefined;
      for (;;) {
        const filter = new ThinkFilter(onText, beginsInThought);
        try {
          const reply = await ask(bodyOf(request, { ...dialect, ...guess }), options, filter);
          keep({ ...lessons, ...(guess && hasHelped.has(guess) && guess) });
          if (guess) hasHelped.add(guess);
          return reply;
        } catch (error) {
          signal.throwIfAborted();
          const failure = toModelError(error, apiKey, hasImages(request));
          if (!(error instanceof ErrorResponse) || filter.text) throw failure;
          const lesson = lessonFrom(error, dialect, request.maxOutputTokens);
          if (lesson) {
            dialect = { ...dialect, ...Object.assign(lessons, lesson) };
            continue;
          }
          guesses ??= guessesFor(request, dialect);
          guess = failure instanceof UnexplainedRefusal ? guesses.shift() : undefined;
          if (!guess) throw failure;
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
