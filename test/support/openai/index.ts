import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { countWords, embeddingsBody, findEmbeddingFault } from "./embeddings.js";
import { promptTokens, readPrompt } from "./read.js";
import { findTemplateError, findViolation, type Rules, type Template } from "./rules.js";
import type { Answer, Asked, Body, EmbeddingsBody, Raw, Refusal, Reply } from "./types.js";
import { chatEvents, responsesEvents } from "./wire.js";

export type { Answer, Asked, AskedMessage, Refusal } from "./types.js";

export interface OpenAIStandIn {
  /** The base URL, with `/v1`. */
  url: string;
  env: { OPENAI_BASE_URL: string; OPENAI_MODEL: string };
  /** Refused ones too. A long run may empty it. */
  requests: Asked[];
  /** Why requests were refused, and anything that `respond` threw. */
  violations: string[];
  /** The chat template that judges Chat Completions. By default, one that wants the roles to alternate. */
  template: Template;
  respond: (asked: Asked) => Answer | Promise<Answer>;
  /** By default, texts that share words get similar vectors. */
  embed: (texts: string[]) => number[][] | Refusal;
  /** Every text that `embed` was given. */
  embedded: string[];
  close(): Promise<void>;
}

const APIS: Record<string, Asked["api"]> = {
  "POST /v1/chat/completions": "chat",
  "POST /v1/responses": "responses",
};

/** Serves Chat Completions, Responses and Embeddings on loopback, and refuses what a strict server would. */
export async function startOpenAI(options: { contextTokens?: number } = {}): Promise<OpenAIStandIn> {
  const rules: Rules = { contextTokens: options.contextTokens ?? 128_000, reasoning: new Map() };
  let replies = 0;

  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const hangUp = new AbortController();
    response.on("close", () => response.writableEnded || hangUp.abort());
    try {
      await send(response, await answer(request, hangUp.signal));
    } catch (error) {
      if (request.socket.destroyed) return;
      standIn.violations.push(`The stand-in could not answer: ${error}`);
      if (response.headersSent) response.destroy();
      else await send(response, refuse({ status: 500, error: { message: String(error) } }));
    }
  });

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<Raw> {
    const route = `${request.method} ${request.url?.split("?")[0]}`;
    if (route === "POST /v1/embeddings") return embed((await json(request)) as EmbeddingsBody);
    const api = APIS[route];
    if (!api) return refuse({ status: 404, error: { message: `Invalid URL (${route})` } });

    const body = (await json(request)) as Body;
    const asked: Asked = { api, ...readPrompt(api, body), body, headers: request.headers, signal };
    standIn.requests.push(asked);
    const error = findViolation(asked, rules);
    if (error) {
      standIn.violations.push(error.message);
      return refuse({ status: 400, error });
    }
    const raised = findTemplateError(asked, standIn.template);
    if (raised) {
      standIn.violations.push(raised.message);
      return refuse({ status: 500, error: raised });
    }

    const given = await standIn.respond(asked);
    if (typeof given === "string") return stream({ text: given }, asked);
    if ("chunks" in given) return given;
    return "error" in given ? refuse(given) : stream(given, asked);
  }

  function embed(body: EmbeddingsBody): Raw {
    const message = findEmbeddingFault(body);
    if (message) {
      standIn.violations.push(message);
      return refuse({ status: 400, error: { type: "invalid_request_error", message } });
    }
    standIn.embedded.push(...body.input);
    const given = standIn.embed(body.input);
    if ("error" in given) return refuse(given);
    return { headers: { "content-type": "application/json" }, chunks: [embeddingsBody(given)] };
  }

  function stream(reply: Reply, asked: Asked): Raw {
    const id = String(++replies);
    const calls = (reply.calls ?? []).map(({ name, args }, index) => ({
      id: `call_${id}_${index}`,
      name,
      arguments: typeof args === "string" ? args : JSON.stringify(args),
    }));
    if (reply.reasoning) for (const call of calls) rules.reasoning.set(call.id, reply.reasoning);
    const events = asked.api === "chat" ? chatEvents : responsesEvents;
    return {
      chunks: events({ ...reply, id, calls, inputTokens: promptTokens(asked) }, asked),
      end: reply.end === "length" ? undefined : reply.end,
    };
  }

  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const standIn: OpenAIStandIn = {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_MODEL: "stand-in" },
    requests: [],
    violations: [],
    template: "mistral",
    respond: () => "OK",
    embed: (texts) => texts.map(countWords),
    embedded: [],
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  return standIn;
}

function refuse({ status, error, headers }: Refusal): Raw {
  return {
    status,
    headers: { "content-type": "application/json", ...headers },
    chunks: [JSON.stringify({ error })],
  };
}

async function send(response: ServerResponse, { status = 200, headers, chunks, end }: Raw): Promise<void> {
  response.writeHead(status, { "content-type": "text/event-stream", ...headers });
  for await (const chunk of chunks) {
    if (response.destroyed) return;
    const isVerbatim = typeof chunk === "string" || chunk instanceof Uint8Array;
    if (!response.write(isVerbatim ? chunk : frame(chunk))) await drained(response);
  }
  if (end === "cut") response.write("", () => response.socket?.destroySoon());
  else if (end === "stall") response.flushHeaders();
  else response.end();
}

function frame(event: object): string {
  return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      response.off("drain", done).off("close", done);
      resolve();
    };
    response.on("drain", done).on("close", done);
  });
}
