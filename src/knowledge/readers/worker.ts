import { Worker, type WorkerOptions } from "node:worker_threads";

/** Runs a module in a thread. Name it as an import would: `new URL("./job.js", import.meta.url)`. */
export function startWorker(moduleUrl: URL, options: WorkerOptions = {}): Worker {
  // The process's own flags, such as `--input-type` or `--inspect`, can keep a thread from starting.
  return new Worker(moduleUrl, { execArgv: [], ...options });
}
