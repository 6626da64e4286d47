import { Queue } from "bullmq";
import type { Log } from "../../ports/log.js";
import type { Scheduler, Worker } from "../../ports/store.js";
import { guarded } from "../guarded-worker.js";
import type { Address } from "./address.js";
import { Consumer, QUEUE_NAME } from "./consumer.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

interface Options {
  link: Link;
  keys: Keys;
  log: Log;
  address: Address;
  readOnly: boolean;
}

/** Schedules steps across replicas, with at most one BullMQ job running for each conversation. */
export class RedisScheduler implements Scheduler {
  readonly #options: Options;
  readonly #queue: Queue<string>;
  #consumer: Consumer | undefined;

  constructor(options: Options) {
    const { link, keys, readOnly } = options;
    this.#options = options;
    this.#queue = new Queue<string>(QUEUE_NAME, {
      connection: link.client,
      prefix: keys.queue,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      skipMetasUpdate: readOnly,
      // Nothing reads BullMQ's events.
      streams: { events: { maxLen: 100 } },
    });
    this.#queue.on("error", (error) => link.report(error));
  }

  async start(worker: Worker): Promise<void> {
    const { link, keys, log, address } = this.#options;
    this.#consumer = new Consumer(guarded(worker, log), link, keys, address);
    await this.#consumer.listen();
  }

  async wake(conversationId: string): Promise<void> {
    const { link, keys } = this.#options;
    // Never a delay or a retry: a job that waits under this id would swallow later wakes.
    const job = {
      deduplication: { id: conversationId, keepLastIfActive: true },
      removeOnComplete: true,
      removeOnFail: true,
    };
    await link
      .request((client) =>
        Promise.all([
          client.publish(keys.nudges, conversationId),
          this.#queue.add("step", conversationId, job),
        ]),
      )
      .catch((error) => link.report(error));
  }

  async stop(): Promise<void> {
    await this.#consumer?.stop();
  }

  async close(): Promise<void> {
    await this.#consumer?.close();
    await this.#queue.close();
  }
}
