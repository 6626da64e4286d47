import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Worker, type WorkerOptions } from "node:worker_threads";

const RUNS_FROM_SOURCE = import.meta.url.endsWith(".ts");

/** Runs a module in a thread. Name it as an import would: `new URL("./job.js", import.meta.url)`. */
export function startWorker(moduleUrl: URL, options: WorkerOptions = {}): Worker {
  // The process's own flags, such as `--input-type` or `--inspect`, can keep a thread from starting.
  const settings = { execArgv: [], ...options };
  if (!RUNS_FROM_SOURCE) return new Worker(moduleUrl, settings);

  // A thread does not inherit whatever compiles the TypeScript for its parent.
  const jiti = JSON.stringify(createRequire(import.meta.url).resolve("jiti"));
  const source = JSON.stringify(fileURLToPath(moduleUrl).replace(/\.js$/, ".ts"));
  const script = `require(${jiti}).createJiti(${source}).import(${source})`;
  return new Worker(script, { ...settings, eval: true });
}
