import type { Log } from "../ports/log.js";

/** Resolves at the first SIGTERM, SIGINT or SIGHUP. A second one of the same kind ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.once(signal, resolve);
  });
}

/** One tool's forgotten `await` must not take every conversation down. */
export function surviveStrayRejections(log: Log): void {
  process.on("unhandledRejection", (error) => log.error({ err: error }, "unhandled rejection"));
}
