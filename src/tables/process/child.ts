import { type ChildProcess, type ForkOptions, fork } from "node:child_process";

/** Runs a module in a process. Name it as an import would: `new URL("./main.js", import.meta.url)`. */
export function startChild(moduleUrl: URL, args: string[], options: ForkOptions): ChildProcess {
  return fork(moduleUrl, args, options);
}
