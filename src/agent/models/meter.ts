import { BadSample, ModelError, type ModelReply, type Usage } from "../../ports/model.js";
import { headOf } from "../../util/text.js";
import { estimateTokens, messageTokens } from "../memory/tokens.js";
import { NOTHING } from "./budgets.js";

/** More than tokenisers average on any ordinary text, so that a reply within its limit is not cut. */
const CHARACTERS_PER_TOKEN = 5;

/** Follows what one call writes, since a server may neither keep to the limit nor report its usage. */
export class Meter {
  #text = "";
  #output = "";

  constructor(
    private readonly promptTokens: number,
    private readonly replyTokens: number,
  ) {}

  addText(delta: string): void {
    this.#text += delta;
  }

  addOutput(delta: string): void {
    this.#output += delta;
  }

  get isOver(): boolean {
    return this.#written.length > this.#mostCharacters;
  }

  /** The reply as the server should have ended it. */
  cutReply(): ModelReply {
    return {
      message: { role: "assistant", text: headOf(this.#text, this.#mostCharacters), calls: [] },
      truncated: true,
      usage: this.#usage(this.replyTokens),
    };
  }

  usageOf({ usage, tokens, message }: ModelReply): Usage {
    if (usage) return usage;
    const estimate = Math.max(messageTokens([message]), estimateTokens(this.#output));
    if (tokens === undefined) return this.#usage(Math.min(estimate, this.replyTokens));
    const output = Math.min(estimate, tokens);
    return { input: tokens - output, cachedInput: 0, output };
  }

  /** A request that was refused is not billed. One that broke off may be. */
  usageAfter(error: unknown): Usage {
    const wasRefused =
      error instanceof ModelError &&
      !(error instanceof BadSample) &&
      !["stalled", "cut_off"].includes(error.code);
    return wasRefused && !this.#written
      ? NOTHING
      : this.#usage(Math.min(estimateTokens(this.#written), this.replyTokens));
  }

  /** A model need not report its output, and then its text is all that is known. */
  get #written(): string {
    return this.#output.length > this.#text.length ? this.#output : this.#text;
  }

  get #mostCharacters(): number {
    return this.replyTokens * CHARACTERS_PER_TOKEN;
  }

  #usage(output: number): Usage {
    return { input: this.promptTokens, cachedInput: 0, output };
  }
}
