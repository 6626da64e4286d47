import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Asked } from "../../test/support/openai/index.js";
import type { Seen, Spot } from "../../test/support/workplace.js";

const PIECE_MS = 100;

export interface Script {
  /** What the model calls before it answers. `refund` is a write, so the turn ends at its card. */
  tool?: "track" | "refund" | "none";
  /** The silence before each of the model's replies. */
  thinkMs?: number;
  /** How long the answer takes from its first token to its last. */
  writeMs?: number;
}

/** One request: what the model says to it, and when each thing was seen, by `performance.now()`. */
export class Turn {
  readonly order = `order-${randomUUID().slice(0, 8)}`;
  /** Only the MCP server gives this out, so an answer that holds it has been all the way round. */
  readonly code = `code-${randomUUID().slice(0, 8)}`;
  readonly question = `Where is ${this.order}?`;
  readonly at = { asked: 0, firstToken: 0, lastToken: 0, firstText: 0, done: 0 };
  modelCalls = 0;
  toolCalls = 0;
  /** The first text was seen in a native stream. */
  streamed = false;
  spot: Spot = { channel: "" };
  /** How many messages the bot had already posted in the thread. */
  earlier = 0;
  readonly tool: NonNullable<Script["tool"]>;

  constructor(private readonly script: Script) {
    this.tool = script.tool ?? "track";
  }

  get ms() {
    return this.at.done - this.at.asked;
  }

  async respond({ messages, tools }: Asked): Promise<Answer> {
    this.modelCalls++;
    if (this.script.thinkMs) await sleep(this.script.thinkMs);
    const last = messages.at(-1);
    if (this.tool !== "none" && last?.role !== "tool") {
      const name = tools.find((offered) => offered.endsWith(this.tool)) ?? this.tool;
      return { calls: [{ name, args: { order: this.order } }] };
    }
    const pieces = this.#pieces(last?.text.match(/code-\w{8}/)?.[0]);
    return { text: this.script.writeMs ? this.#write(pieces) : pieces.join("") };
  }

  /** Whether this is the whole and final message that the turn should end in. */
  isEndedBy({ text, streaming, buttons }: Seen) {
    if (this.tool === "refund") return buttons.includes("Approve") && text.includes(this.order);
    return !streaming && text.trim() === this.#pieces(this.code).join("");
  }

  #pieces(code: string | undefined) {
    const opening = this.tool === "none" ? `I cannot look up ${this.order}.` : `${this.order} has ${code}.`;
    const more = Math.round((this.script.writeMs ?? 0) / PIECE_MS);
    return [opening, ...Array.from({ length: more }, () => " It is on its way.")];
  }

  async *#write(pieces: string[]) {
    this.at.firstToken = performance.now();
    for (const [index, piece] of pieces.entries()) {
      await sleep(Math.max(this.at.firstToken + index * PIECE_MS - performance.now(), 0));
      yield piece;
    }
    this.at.lastToken = performance.now();
  }
}
