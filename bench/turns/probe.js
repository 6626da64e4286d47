// Loaded into each bot before its own code, so that the benchmark can ask what the process has used.
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("message", () => {
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    process.send({ peakBytes: maxRSS * 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 });
  });
  // An exit, unlike a signal, lets Node write a CPU profile.
  process.on("disconnect", () => process.exit());
}
