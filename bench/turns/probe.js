// Loaded into each bot before its own code, so that the benchmark can ask what the process has used.
import { Session } from "node:inspector";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("message", (question) => {
    if (question === "libraries") return process.send(libraries());
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    process.send({ peakBytes: maxRSS * 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 });
  });
  // An exit, unlike a signal, lets Node write a CPU profile.
  process.on("disconnect", () => process.exit());
}

/** The debugger lists every script so far when it is switched on. */
function libraries() {
  const names = new Set();
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) =>
    names.add(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(params.url)?.[1]),
  );
  session.post("Debugger.enable");
  session.disconnect();
  return [...names].filter(Boolean);
}
