import type { Log } from "../agent/ports/log.js";

/** Resolves at the first SIGTERM or SIGINT. A second one of the same kind ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    process.once("SIGTERM", resolve);
    process.once("SIGINT", resolve);
  });
}

/** One tool's forgotten `await` must not take every conversation down. */
export function surviveStrayRejections(log: Log): void {
  process.on("unhandledRejection", (error) => log.error({ err: error }, "unhandled rejection"));
}
