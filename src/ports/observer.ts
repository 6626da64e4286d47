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

/** Something that happened in a conversation. It never holds what anyone wrote. */
export type Activity =
  | { type: "received"; kind: string; person: Pick<Person, "id" | "name">; waitMs: number }
  | { type: "turn"; turn: string; state: string; code?: string }
  | ({ type: "model"; turn: string } & ModelCall)
  | { type: "tool"; turn: string; call: string; tool: string; state: string; outcome?: string; ms?: number }
  | { type: "error"; code: string };

/** Is told what this process does, for metrics. It must neither throw nor wait. */
export interface Observer {
  /** Called once the commit has succeeded. */
  committed(activity: Activity): void;
  /** Also for summaries and stopped turns, which no commit reports. */
  modelCalled(call: ModelCall): void;
  modelQueued(waitMs: number): void;
}
