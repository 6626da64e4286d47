import { pathToFileURL } from "node:url";
import type { WorkerOptions } from "node:worker_threads";
import { startWorker as start } from "../../src/knowledge/readers/worker.js";
import { DIST } from "../chaos/build.js";

const SOURCE = new URL("../../src", import.meta.url).href;

/** Takes the place of `startWorker`: a thread cannot load TypeScript, so it runs the built module. */
export function startWorker(moduleUrl: URL, options?: WorkerOptions) {
  return start(new URL(moduleUrl.href.replace(SOURCE, pathToFileURL(DIST).href)), options);
}
