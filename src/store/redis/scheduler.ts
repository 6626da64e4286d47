import { Queue } from "bullmq";
import type { Log } from "../../ports/log.js";
import type { Scheduler } from "../../ports/store.js";
import { guarded } from "../guarded-worker.js";
import type { Address } from "./address.js";
import { Consumer, QUEUE_NAME } from "./consumer.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

/** Schedules steps across replicas, with at most one BullMQ job running for each conversation. */
export function createScheduler(
  link: Link,
  keys: Keys,
  address: Address,
  readOnly: boolean,
  log: Log,
): Scheduler & { close(): Promise<void> } {
  let consumer: Consumer | undefined;
  const queue = new Queue<string>(QUEUE_NAME, {
    connection: link.client,
    prefix: keys.queue,
    skipWaitingForReady: true,
    skipVersionCheck: true,
    skipMetasUpdate: readOnly,
    // Nothing reads BullMQ's events.
    streams: { events: { maxLen: 100 } },
  });
  queue.on("error", (error) => link.report(error));

  return {
    // They share one connection to one server.
    keepsOrder: !link.client.isCluster,

    async start(worker) {
      consumer = new Consumer(guarded(worker, log), link, keys, address);
      await consumer.listen();
    },

    async wake(conversationId) {
      // Never a delay or a retry: a job that waits under this id would swallow later wakes.
      const job = {
        deduplication: { id: conversationId, keepLastIfActive: true },
        removeOnComplete: true,
        removeOnFail: true,
      };
      await link
        .request((client) =>
          Promise.all([client.publish(keys.nudges, conversationId), queue.add("step", conversationId, job)]),
        )
        .catch((error) => link.report(error));
    },

    stop: async () => consumer?.stop(),

    async close() {
      await consumer?.close();
      await queue.close();
    },
  };
}
