import PQueue from "p-queue";
import type { Log } from "../../ports/log.js";
import type { Scheduler, Worker } from "../../ports/store.js";
import { guarded } from "../guarded-worker.js";
import { MAX_CONCURRENT_STEPS } from "../limits.js";

/** Schedules steps within this process, which the file's lock makes the only one. */
export class EmbeddedScheduler implements Scheduler {
  readonly #queue = new PQueue({ concurrency: MAX_CONCURRENT_STEPS, autoStart: false });
  /** Conversations that are owed a step which has not begun. */
  readonly #woken = new Set<string>();
  readonly #running = new Map<string, AbortController>();
  #worker: Worker | undefined;

  constructor(private readonly log: Log) {}

  async start(worker: Worker): Promise<void> {
    this.#worker = guarded(worker, this.log);
    this.#queue.start();
  }

  async wake(conversationId: string): Promise<void> {
    const running = this.#running.has(conversationId);
    const owed = this.#woken.has(conversationId);
    this.#woken.add(conversationId);
    if (running) this.#worker?.nudge(conversationId);
    else if (!owed) this.#enqueue(conversationId);
  }

  async stop(): Promise<void> {
    this.#queue.pause();
    await this.#queue.onPendingZero();
  }

  /** For when the lock is given up: from then on another process may take over. */
  abandon(): void {
    this.#queue.pause();
    for (const lost of this.#running.values()) lost.abort();
  }

  #enqueue(conversationId: string): void {
    void this.#queue.add(() => this.#step(conversationId));
  }

  async #step(conversationId: string): Promise<void> {
    const lost = new AbortController();
    this.#woken.delete(conversationId);
    this.#running.set(conversationId, lost);
    await this.#worker?.step(conversationId, lost.signal);
    this.#running.delete(conversationId);
    if (this.#woken.has(conversationId)) this.#enqueue(conversationId);
  }
}
