import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import { StoreFullError } from "../../ports/store.js";
import { explainRefusal } from "./refusals.js";

const FULL_RETRY_MS = 250;

/**
 * BullMQ's worker, with a way out of an orderly close that is waiting on a Redis that is away. BullMQ
 * has no public one, since `close(true)` only joins a close that has begun, so its version is pinned.
 */
export class JobWorker extends Worker<string> {
  /** Leaves no timer or connection that would keep the process alive. */
  async abandon(): Promise<void> {
    const backend = this.getBackend();
    // A reconnection that is under way would otherwise open the connection again once it is closed.
    backend.blockingConnection?.client.then(
      (client) => {
        client.connect = () => Promise.reject(new Error("Connection is closed."));
      },
      () => {},
    );
    await this.lockManager.close();
    await backend.close(true);
  }

  /** BullMQ would ask a full Redis for jobs again at once, without end. */
  protected override moveToActive(token: string, name?: string) {
    return super.moveToActive(token, name).catch(async (error) => {
      if (explainRefusal(error) instanceof StoreFullError) await sleep(FULL_RETRY_MS);
      throw error;
    });
  }
}
