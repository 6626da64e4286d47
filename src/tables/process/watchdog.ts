import { writeSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import type { Breach, Limits } from "./jobs.js";

// A thread that ends its own process at a limit, so that a query does not outlive a bot that was killed.

const MEMORY_CHECK_MS = 25;
const STDOUT = 1;
const { readMs, queryMs, memoryMb }: Limits = workerData;

function end(breach: Breach): void {
  try {
    writeSync(STDOUT, breach);
  } finally {
    process.kill(process.pid, "SIGKILL");
  }
}

let timer = setTimeout(end, readMs, "work");
parentPort?.on("message", (stage: "query" | "work") => {
  clearTimeout(timer);
  timer = setTimeout(end, stage === "query" ? queryMs : readMs, stage);
});
setInterval(() => process.memoryUsage.rss() > memoryMb * 2 ** 20 && end("memory"), MEMORY_CHECK_MS);
