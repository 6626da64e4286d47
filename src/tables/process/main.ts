import { Worker } from "node:worker_threads";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { type Allow, type Jobs, jobs, type Limits, type Reply } from "./jobs.js";

// The process that does one job. Unlike a thread, it can be ended inside a native call.

const limits: Limits = JSON.parse(process.argv[2] ?? "");
const watchdog = new Worker(new URL("./watchdog.js", import.meta.url), { workerData: limits, execArgv: [] });
const allow: Allow = (stage) => watchdog.postMessage(stage);

process.once("disconnect", () => process.exit());
process.once("message", async ({ name, input }: { name: keyof Jobs; input: never }) => {
  const reply: Reply = await jobs[name](input, allow).then(
    (result) => ({ result }),
    (error) => (error instanceof RefusedError ? { refusal: error.message } : { fault: messageOf(error) }),
  );
  process.send?.(reply);
});
