import type { CallOutcome } from "../calls/audit.js";

/** What a request's tools have done so far. */
export interface Timeline {
  /** In the order in which each first came about. */
  ended: { tool: string; outcome: CallOutcome; count: number }[];
  toolMs: number;
  /** Of its message, once the request has been slow enough to need one. */
  key?: string;
}

export interface CallProgress {
  elapsedMs: number;
  /** The tool's own. */
  words?: string;
}
