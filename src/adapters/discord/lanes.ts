import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 1000;

/** Runs each channel's jobs in order. A job rejects in an outage: it is retried, and holds up the rest. */
export class Lanes {
  private readonly tails = new Map<string, Promise<void>>();
  private waiting = 0;

  constructor(
    private readonly log: Log,
    /** Ends the retrying. The first job to fail after it takes the rest of its lane with it. */
    private readonly stopping: AbortSignal,
  ) {}

  get size(): number {
    return this.waiting;
  }

  /** The result need not be awaited: it rejects only after a stop, which `drain` reports. */
  add(channelId: string, job: () => Promise<void>): Promise<void> {
    this.waiting += 1;
    const tail = (this.tails.get(channelId) ?? Promise.resolve()).then(() => this.persist(job));
    this.tails.set(channelId, tail);
    const leave = (): void => {
      this.waiting -= 1;
      if (this.tails.get(channelId) === tail) this.tails.delete(channelId);
    };
    tail.then(leave, leave);
    return tail;
  }

  async drain(): Promise<void> {
    const results = await Promise.allSettled(this.tails.values());
    const channels = results.filter(({ status }) => status === "rejected").length;
    if (channels > 0) this.log.warn({ channels }, "Stopped with Discord messages that could not be stored");
  }

  private async persist(job: () => Promise<void>): Promise<void> {
    for (let failures = 0; ; failures += 1) {
      try {
        return await job();
      } catch (error) {
        this.stopping.throwIfAborted();
        if (failures === 0) {
          this.log.warn({ error: messageOf(error) }, "Holding a Discord message to retry it");
        }
        const waitMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
        await sleep(waitMs, undefined, { signal: this.stopping });
      }
    }
  }
}
