import { parentPort, type Worker } from "node:worker_threads";
import { messageOf, RefusedError } from "../ports/errors.js";
import { within } from "../util/async.js";
import { startWorker } from "./readers/worker.js";

const CLOSE_MS = 3000;
const CLOSED = "The knowledge index is closed.";

/** The index proved damaged and has been deleted. Indexing again builds a new one. */
export class DamagedIndex extends Error {
  override readonly name = "DamagedIndex";
}

/** The errors that keep their class between threads. */
const KNOWN_ERRORS = [RefusedError, DamagedIndex];

type Service<Methods> = { [Name in keyof Methods]: (...parameters: never[]) => unknown } & {
  close(): Promise<void>;
};
type Request = { id: number; method: string; parameters: unknown[] };
type Reply = { id: number; result?: unknown; failure?: { name: string; message: string } };

/** In a thread: answers the calls of its `Thread`, side by side. */
export function serve<Methods extends Service<Methods>>(methods: Methods): void {
  parentPort?.on("message", async ({ id, method, parameters }: Request) => {
    try {
      const result = await methods[method as keyof Methods](...(parameters as never[]));
      parentPort?.postMessage({ id, result } satisfies Reply);
    } catch (error) {
      const failure = { name: error instanceof Error ? error.name : "", message: messageOf(error) };
      parentPort?.postMessage({ id, failure } satisfies Reply);
    }
  });
}

/** In a thread: tells its `Thread` something unasked. */
export function notify<Notice>(notice: Notice): void {
  parentPort?.postMessage({ notice });
}

/** A module that runs in a thread of its own, from its first call. If it dies, the next call starts it anew. */
export class Thread<Methods extends Service<Methods>, Notice = never> {
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #worker: Worker | undefined;
  #lastId = 0;
  #isClosed = false;

  constructor(
    private readonly module: URL,
    private readonly workerData: unknown,
    private readonly onNotice?: (notice: Notice) => void,
  ) {}

  async call<Name extends keyof Methods & string>(
    method: Name,
    ...parameters: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    if (this.#isClosed) throw new Error(CLOSED);
    const { result, failure } = await this.#send(method, parameters);
    if (!failure) return result as Awaited<ReturnType<Methods[Name]>>;
    throw new (KNOWN_ERRORS.find(({ name }) => name === failure.name) ?? Error)(failure.message);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#worker) await within(CLOSE_MS, this.#send("close", []));
    await this.#worker?.terminate();
  }

  #send(method: string, parameters: unknown[]): Promise<Reply> {
    return new Promise((resolve) => {
      const id = ++this.#lastId;
      this.#worker ??= this.#start();
      this.#worker.postMessage({ id, method, parameters } satisfies Request);
      this.#waiting.set(id, resolve);
    });
  }

  #start(): Worker {
    let cause = new Error(CLOSED);
    return startWorker(this.module, { workerData: this.workerData })
      .on("message", (message: Reply | { notice: Notice }) =>
        "notice" in message ? this.onNotice?.(message.notice) : this.#settle(message),
      )
      .on("error", (error) => (cause = error))
      .on("exit", () => {
        this.#worker = undefined;
        for (const id of this.#waiting.keys()) this.#settle({ id, failure: cause });
      });
  }

  #settle(reply: Reply): void {
    this.#waiting.get(reply.id)?.(reply);
    this.#waiting.delete(reply.id);
  }
}
