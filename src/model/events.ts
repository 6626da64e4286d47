import type { Readable } from "node:stream";
import { createParser } from "eventsource-parser";
import { messageOf } from "../ports/errors.js";
import { isObject, type JsonObject, parseJson } from "../ports/json.js";
import { ModelError } from "../ports/model.js";
import { markLongNumbersUnder } from "../util/long-numbers.js";
import { ErrorResponse } from "./error-response.js";
import { CHECK_URL } from "./failures.js";
import { asObject } from "./loose-json.js";
import type { ServerEvent } from "./protocol.js";

/** Room for 128,000 tokens sent one to an event. */
const MAX_REPLY_BYTES = 64 * 2 ** 20;
const DRAIN_TIMEOUT_MS = 1000;

/**
 * The events of an SSE body, or a plain JSON body as its only event. The first character tells which,
 * since content types are often wrong. `onBytes` also hears keep-alive comments.
 */
export async function* readEvents(body: Readable, onBytes: () => void): AsyncGenerator<ServerEvent> {
  const messages: { event?: string | undefined; data: string }[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  function* parse(text: string): Generator<ServerEvent> {
    parser.feed(text);
    for (const { event, data } of messages.splice(0)) {
      if (event === "error") throw new ErrorResponse(parseJson(data) ?? data);
      if (data.trim() === "[DONE]") yield "done";
      else if (data.trim() && event !== "ping") yield decode(data);
    }
  }

  let opening = "";
  let plain = "";
  for await (const text of readText(body, onBytes)) {
    opening ||= text.trimStart().charAt(0);
    if (opening === "<") throw notAnApi();
    if (opening === "{" || opening === "[") plain += text;
    else yield* parse(text);
  }
  if (plain) {
    yield decode(plain);
    // The caller stops at a whole reply, so this body was not one.
    throw notAnApi();
  }
  // The last event may lack its blank line.
  yield* parse("\n\n");
}

function notAnApi(): ModelError {
  return new ModelError("bad_request", `The answer is not a model's reply. ${CHECK_URL}`);
}

function decode(data: string): JsonObject {
  // Some servers send a call's arguments as an object.
  const json = parseJson(markLongNumbersUnder("arguments", data));
  if (json === undefined) throw new ModelError("cut_off", "The server sent broken JSON.");
  const event = asObject(Array.isArray(json) ? json[0] : json);
  const isError = isObject(event.error) ? Object.keys(event.error).length > 0 : Boolean(event.error);
  if (isError || event.type === "error" || event.object === "error") throw new ErrorResponse(event);
  return event;
}

async function* readText(body: Readable, onBytes: () => void): AsyncGenerator<string> {
  const chunks: AsyncIterator<Uint8Array> = body[Symbol.asyncIterator]();
  const decoder = new TextDecoder();
  let bytes = 0;
  try {
    while (bytes <= MAX_REPLY_BYTES) {
      const { done, value } = await chunks.next().catch((error: Error) => {
        throw new ModelError("cut_off", `The connection broke: ${messageOf(error.cause ?? error)}`);
      });
      if (done) return;
      onBytes();
      bytes += value.length;
      yield decoder.decode(value, { stream: true });
    }
    throw new ModelError("server_error", `The reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MB.`);
  } finally {
    release(body, chunks);
  }
}

/** Cancelling at once would close a connection that is about to end its body and could be used again. */
function release(body: Readable, chunks: AsyncIterator<Uint8Array>): void {
  const cancel = (): void => {
    clearTimeout(timer);
    body.destroy();
  };
  const timer = setTimeout(cancel, DRAIN_TIMEOUT_MS).unref();
  chunks.next().then(cancel, cancel);
}
