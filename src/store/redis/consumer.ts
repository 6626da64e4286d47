import { type Job, WaitingError } from "bullmq";
import type { Worker } from "../../ports/store.js";
import { MAX_CONCURRENT_STEPS } from "../limits.js";
import type { Address } from "./address.js";
import { type Client, COMMAND_TIMEOUT_MS, jobClient, subscriberClient } from "./clients.js";
import { beforeDeadline } from "./deadline.js";
import { JobWorker } from "./job-worker.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

export const QUEUE_NAME = "wake";

interface Run {
  jobId: string | undefined;
  lost: AbortController;
  returned: Promise<void>;
}

/** Takes wake jobs and nudges from Redis for this process. A job's data is its conversation's id. */
export class Consumer {
  readonly #jobClient: Client;
  readonly #nudgeClient: Client;
  readonly #jobs: JobWorker;
  /** By conversation. */
  readonly #runs = new Map<string, Run>();
  #stopping = false;

  constructor(
    private readonly worker: Worker,
    private readonly link: Link,
    private readonly keys: Keys,
    address: Address,
  ) {
    const report = (error: unknown): void => link.report(error);
    this.#jobClient = jobClient(address, link.client.isCluster).on("error", report);
    this.#nudgeClient = subscriberClient(address, link.client).on("error", report);
    this.#jobs = new JobWorker(QUEUE_NAME, (job, token) => this.#process(job, token), {
      connection: this.#jobClient,
      prefix: keys.queue,
      concurrency: MAX_CONCURRENT_STEPS,
      // Together, these move a dead worker's jobs on within four seconds, however often that happens,
      // and a live one keeps them through a pause of two and a half.
      lockDuration: 3000,
      lockRenewTime: 500,
      stalledInterval: 1000,
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      // In seconds. A new job ends this wait at once, and each one that runs out costs two commands.
      drainDelay: 8,
      runRetryDelay: 1000,
      // Checked at start already, and BullMQ would print its warnings outside the log.
      skipVersionCheck: true,
    });
    this.#jobs.on("error", report);
    this.#jobs.on("lockRenewalFailed", (jobIds) => {
      const failed = new Set<string | undefined>(jobIds);
      for (const run of this.#runs.values()) if (failed.has(run.jobId)) run.lost.abort();
    });
  }

  /** Resolves once nudges arrive, or sooner if Redis is away: then they begin when it is back. */
  async listen(): Promise<void> {
    this.#nudgeClient.on("message", (_channel: string, conversationId: string) =>
      this.worker.nudge(conversationId),
    );
    const subscribed = new Promise<void>((resolve) => {
      this.#nudgeClient.on("ready", () => this.#subscribe().then(resolve));
    });
    await beforeDeadline(COMMAND_TIMEOUT_MS, subscribed).catch((error) => this.link.report(error));
  }

  /** Nudges keep arriving, since a running step must still hear of a stop. */
  async stop(): Promise<void> {
    const closed = this.#takeNoMoreJobs();
    await Promise.all([...this.#runs.values()].map((run) => run.returned));
    await this.#release(closed);
  }

  async close(): Promise<void> {
    const closed = this.#takeNoMoreJobs();
    for (const run of this.#runs.values()) run.lost.abort();
    this.#nudgeClient.disconnect();
    await this.#release(closed);
  }

  async #subscribe(): Promise<void> {
    await this.#nudgeClient.subscribe(this.keys.nudges).catch((error) => this.link.report(error));
    // Any that were sent while the connection was down are gone.
    for (const conversationId of this.#runs.keys()) this.worker.nudge(conversationId);
  }

  async #process(job: Job<string>, token: string | undefined): Promise<void> {
    const conversationId = job.data;
    // BullMQ does not fence: after a freeze, a job can come back to the process that still runs it.
    for (let run = this.#runs.get(conversationId); run; run = this.#runs.get(conversationId)) {
      run.lost.abort();
      await run.returned;
    }
    if (this.#stopping) {
      await job.moveToWait(token);
      throw new WaitingError();
    }
    const lost = new AbortController();
    const returned = this.worker
      .step(conversationId, lost.signal)
      .finally(() => this.#runs.delete(conversationId));
    this.#runs.set(conversationId, { jobId: job.id, lost, returned });
    await returned;
  }

  #takeNoMoreJobs(): Promise<void> {
    this.#stopping = true;
    return this.#jobs.close().catch((error) => this.link.report(error));
  }

  /** An orderly close hands jobs on at once, but it would wait for ever on a Redis that is away. */
  async #release(closed: Promise<void>): Promise<void> {
    const patienceMs = this.#jobClient.status === "ready" ? COMMAND_TIMEOUT_MS : 0;
    await Promise.allSettled([beforeDeadline(patienceMs, closed)]);
    await this.#jobs.abandon();
    this.#jobClient.disconnect();
  }
}
