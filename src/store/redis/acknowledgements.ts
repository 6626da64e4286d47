import type { Redis } from "ioredis";
import { connectionTo } from "./clients.js";
import type { Link } from "./link.js";
import { connect, parseInfo } from "./preflight.js";
import { isForbidden } from "./refusals.js";
import { TOUCH } from "./scripts.js";

const WAIT_MS = 900;

/**
 * Asks one primary how many replicas hold all that it has written so far. WAIT blocks its connection,
 * so it has one of its own, and callers that arrive during one WAIT share the next.
 */
export class Acknowledgements {
  readonly #connection: Redis;
  readonly #key: string;
  readonly #primaryId: string;
  #running: Promise<unknown>;
  #next: Promise<number> | undefined;

  /** `key` is any probe key on that primary. After a failure this is of no more use, and calls `onEnd`. */
  constructor(link: Link, key: string, primaryId: string, onEnd: () => void) {
    this.#key = key;
    this.#primaryId = primaryId;
    this.#connection = connectionTo(link.client, key)
      .on("error", (error) => link.report(error))
      .once("end", onEnd);
    this.#running = connect(this.#connection).catch(() => {});
  }

  /** Waits for `wanted` at most. Infinity where WAIT is forbidden. */
  count(wanted: number): Promise<number> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      return this.#wait(wanted);
    });
    this.#running = this.#next.catch(() => this.close());
    return this.#next;
  }

  close(): void {
    this.#connection.disconnect();
  }

  async #wait(wanted: number): Promise<number> {
    // WAIT covers only what came before this connection's last write.
    const [info, count] = await Promise.all([
      this.#connection.eval(TOUCH, 1, this.#key),
      this.#connection.wait(wanted, WAIT_MS).catch((error) => {
        if (isForbidden(error)) return Number.POSITIVE_INFINITY;
        throw error;
      }),
    ]);
    if (parseInfo(String(info)).get("master_replid") === this.#primaryId) return count;
    throw new Error("The primary has changed.");
  }
}
