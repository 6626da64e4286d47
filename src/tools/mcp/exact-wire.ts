import { type JSONRPCMessage, ReadBuffer } from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import { markLongNumbersUnder, markNumber } from "../../util/long-numbers.js";
import { AnswerTooLarge, MAX_ANSWER_BYTES } from "./limit.js";
import { LongNumber } from "./long-arguments.js";

// The SDK reads and writes with JSON.parse and JSON.stringify, so long numbers pass through it marked.

export const markIncoming = (json: string): string => markLongNumbersUnder("structuredContent", json);

export function markOutgoing<Message extends JSONRPCMessage | JSONRPCMessage[]>(message: Message): Message {
  if (!("method" in message) || message.method !== "tools/call") return message;
  return JSON.parse(
    JSON.stringify(message, function (this: Record<string, unknown>, key, value: unknown) {
      const given = this[key];
      return given instanceof LongNumber ? markNumber(given.digits) : value;
    }),
  );
}

/** Writes each event anew, since one message may span several lines and chunks. */
export async function* markEvents(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  const lines: string[] = [];
  const parser = createParser({
    onRetry: (ms) => lines.push(`retry: ${ms}\n`),
    onEvent({ id, event, data }) {
      if (id !== undefined) lines.push(`id: ${id}\n`);
      if (event !== undefined) lines.push(`event: ${event}\n`);
      lines.push(`data: ${markIncoming(data).replaceAll("\n", "\ndata: ")}\n\n`);
    },
  });
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(lines.splice(0).join(""));
  }
}

/** Unlike over HTTP, it cannot be laid to one request. */
export class LocalOverflow extends AnswerTooLarge {}

/** For a process's output, where a line is a message. The limit is on what the server wrote, without marks. */
export class MarkingReadBuffer extends ReadBuffer {
  #partial: Buffer[] = [];
  #size = 0;

  constructor() {
    super({ maxBufferSize: Number.MAX_SAFE_INTEGER });
  }

  override append(chunk: Buffer): void {
    this.#size += chunk.length;
    if (this.#size > MAX_ANSWER_BYTES) {
      this.clear();
      throw new LocalOverflow();
    }
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) {
      const lines = String(Buffer.concat([...this.#partial.splice(0), chunk.subarray(0, end)])).split("\n");
      super.append(Buffer.from(lines.map(markIncoming).join("\n")));
      this.#size = chunk.length - end;
    }
    this.#partial.push(chunk.subarray(end));
  }

  override clear(): void {
    this.#partial = [];
    this.#size = 0;
    super.clear();
  }
}
