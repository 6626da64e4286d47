import { messageOf } from "../ports/errors.js";
import type { Log } from "../ports/log.js";
import type { Worker } from "../ports/store.js";

/** Logs a worker's failures in place of throwing them, so that none can disturb a scheduler. */
export function guarded(worker: Worker, log: Log): Worker {
  return {
    async step(conversation, lost) {
      try {
        await worker.step(conversation, lost);
      } catch (error) {
        log.error({ conversation, error: messageOf(error) }, "A step failed");
      }
    },
    nudge(conversation) {
      try {
        worker.nudge(conversation);
      } catch (error) {
        log.error({ conversation, error: messageOf(error) }, "A nudge failed");
      }
    },
  };
}
