import { Worker } from "bullmq";

/** BullMQ's worker, with a way out of an orderly close that is waiting on a Redis that is away. */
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
}
