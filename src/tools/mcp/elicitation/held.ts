import type { RequestOptions } from "@modelcontextprotocol/client";
import type { Exchange } from "../../../ports/suspension.js";
import { aborted } from "../../../util/async.js";
import { type Caller, madeBy } from "./callers.js";
import { type Reply, readQuestion } from "./question.js";

/** A call that ends by itself leaves no doubt about whose the server's next question is. */
const WIND_DOWN_MS = 2000;
const CANCEL: Reply = { action: "cancel" };

/** One request, to a server that may hold it open while it asks. */
export class HeldCall implements Caller {
  #latest: Promise<unknown> | undefined;
  #isOver = false;

  constructor(
    private readonly server: string,
    private readonly exchange: Exchange,
    private readonly notes: Set<string>,
  ) {}

  async run<Result>(
    send: (options: RequestOptions) => Promise<Result>,
    { signal, ...options }: RequestOptions,
  ): Promise<Result> {
    const cutOff = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const end = (): void => {
      this.#isOver = true;
      const cut = (): void => cutOff.abort(signal?.reason);
      if (this.#latest) timer = setTimeout(cut, WIND_DOWN_MS);
      else cut();
    };
    if (signal?.aborted) end();
    signal?.addEventListener("abort", end);
    try {
      return await send({ ...options, ...madeBy(this), signal: cutOff.signal });
    } finally {
      this.#isOver = true;
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
    }
  }

  /** A call has one card at a time, so its questions take turns. */
  answer(params: unknown, withdrawn: AbortSignal): Promise<Reply> {
    const ask = (): Promise<Reply> =>
      Promise.race([this.#ask(params, withdrawn), aborted(withdrawn).then(() => CANCEL)]);
    const reply = (this.#latest ?? Promise.resolve()).then(ask, ask);
    this.#latest = reply;
    return reply;
  }

  missed(): void {
    this.notes.add(
      `Errand cancelled a question from ${this.server}, and asked nobody: it could not tell which call it was for. If this call needed it, try again later.`,
    );
  }

  async #ask(params: unknown, withdrawn: AbortSignal): Promise<Reply> {
    const question = readQuestion(this.server, params);
    if ("declined" in question) {
      this.notes.add(question.declined);
      return { action: "decline" };
    }
    for (let { need } = question; !this.#isOver && !withdrawn.aborted; ) {
      const taken = question.take(await this.exchange.ask(need));
      if ("reply" in taken) return taken.reply;
      need = taken.again;
    }
    return CANCEL;
  }
}
