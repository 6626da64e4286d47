import { RefusedError } from "../../ports/errors.js";
import { FairQueue } from "../../util/fair-queue.js";
import { duration } from "../../util/wording.js";
import { TABLE_LIMITS } from "../table.js";
import { startChild } from "./child.js";
import type { Input, Jobs, Limits, Reply, Result } from "./jobs.js";

export interface JobOptions {
  /** The conversation, which gets only its share of the processes. */
  owner: string;
  signal: AbortSignal;
  limits?: Partial<Limits>;
}

const processes = new FairQueue(TABLE_LIMITS.processes);

/** Does a job in a process of its own, which has none of the bot's variables. Rejects with a `RefusedError` at a limit. */
export function apart<Name extends keyof Jobs>(
  name: Name,
  input: Input<Name>,
  { owner, signal, limits }: JobOptions,
): Promise<Result<Name>> {
  const { readMs, queryMs, memoryMb } = { ...TABLE_LIMITS, ...limits };
  const job = () => inChild({ name, input }, { readMs, queryMs, memoryMb }, signal) as Promise<Result<Name>>;
  return processes.run(job, { owner, server: owner }, signal);
}

async function inChild(job: object, limits: Limits, signal: AbortSignal): Promise<unknown> {
  signal.throwIfAborted();
  const child = startChild(new URL("./main.js", import.meta.url), [JSON.stringify(limits)], {
    env: {},
    // The heap's own limit makes it collect garbage before the watchdog would step in.
    execArgv: [`--max-old-space-size=${Math.round(limits.memoryMb * 0.8)}`],
    serialization: "advanced",
    stdio: ["ignore", "pipe", "pipe", "ipc"],
    signal,
    killSignal: "SIGKILL",
  });
  let reply: Reply | undefined;
  let breach = "";
  await new Promise((resolve, reject) => {
    child.on("error", (error) => reject(signal.aborted ? signal.reason : error));
    child.on("close", resolve);
    child.stdout?.on("data", (text) => (breach ||= String(text)));
    child.stderr?.on("data", (text) => (breach ||= /out of memory/.test(text) ? "memory" : ""));
    child.on("message", (message: Reply) => {
      reply = message;
      child.kill("SIGKILL");
    });
    // If it ends before it has read this, "close" tells why.
    child.send(job, () => {});
  });
  if (!reply) throw new RefusedError(whyEnded(breach, limits));
  if ("result" in reply) return reply.result;
  throw "refusal" in reply ? new RefusedError(reply.refusal) : new Error(reply.fault);
}

function whyEnded(breach: string, { readMs, queryMs, memoryMb }: Limits): string {
  if (breach === "query")
    return `The query was stopped at the limit of ${duration(queryMs)}. Check that each join has a condition, and that any recursion ends.`;
  if (breach === "work")
    return `It is too large: it takes more than ${duration(readMs)}, which is the limit.`;
  if (breach === "memory")
    return `It is too large: it needs more than ${memoryMb} MB of memory, which is the limit.`;
  return "The work ended without a result. It may have made text that is not valid, or the server may be short of memory.";
}
