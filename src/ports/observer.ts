import type { Person } from "./events.js";

/** One attempt at a model call. */
export interface ModelCall {
  endedAt: number;
  ms: number;
  /** Absent if no text was streamed. */
  firstTokenMs?: number;
  /** As charged to the budgets. */
  tokens: number;
  /** Likewise, if the model has prices. */
  cost?: number;
  model?: string;
  /** The server reported no usage. */
  isEstimate?: boolean;
  error?: string;
}

/** What an attempt says of its model. */
export interface ModelVerdict {
  /** The model's, in the settings. */
  key: string;
  /** Its cause and its fix. */
  problem?: string;
  /** The fault is the server's, and not this request's. */
  isOutage?: boolean;
}

/** Why someone got no answer, in Errand's own words. */
export interface Reason {
  reason?: string;
  /** Which of the ways to have no access it was. */
  cause?: "blocked" | "not_allowed" | "look_up_failed" | "revoked";
}

/** Something that happened in a conversation. It never holds what anyone wrote. */
export type Activity =
  | { type: "received"; kind: string; platform?: string; person: Pick<Person, "id" | "name">; waitMs: number }
  | ({ type: "turn"; turn: string; state: string; code?: string } & Reason)
  | ({ type: "model"; turn: string } & ModelCall)
  | { type: "tool"; turn: string; call: string; tool: string; state: string; outcome?: string; ms?: number }
  | ({ type: "error"; code: string; turn?: string } & Reason);

/** Is told what this process does, for metrics and health. It must neither throw nor wait. */
export interface Observer {
  /** Called once the commit has succeeded. */
  committed(activity: Activity): void;
  /** Also for summaries and stopped turns, which no commit reports. One that was stopped has no verdict. */
  modelCalled(call: ModelCall, verdict?: ModelVerdict): void;
  modelQueued(waitMs: number): void;
  /** After each attempt to post or change a message. */
  sent?(platform: string, failure?: { error: unknown }): void;
}
