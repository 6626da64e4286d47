/** `idle` has not been tried since the replica started. */
export type Condition = "ok" | "idle" | "warning" | "failed";

/** The latest that is known of one part of one replica. */
export interface Check {
  kind: "replica" | "settings" | "store" | "model" | "receiving" | "sending" | "mcp";
  name: string;
  state: Condition;
  /** When that was so. */
  at?: string;
  /** What happened and, if something is wrong, the fix. Names of settings are in backticks. */
  note: string;
}

export interface Replica {
  /** Its host and port. */
  name: string;
  startedAt: string;
  /** When it last said this. */
  seenAt: string;
  settings?: { version: string; loadedAt: string; problem?: string };
  checks: Check[];
}

export interface Readiness {
  ready: boolean;
  draining: boolean;
  adapters: { platform: string; ready: boolean }[];
  /** `problem` says why it cannot take or wake work, though it may answer. */
  store: { name: string; reachable: boolean; problem?: string };
}

export interface HealthReport extends Readiness {
  /** The worst among the checks of all replicas. */
  state: Exclude<Condition, "idle">;
  /** The one that answers comes first. */
  replicas: Replica[];
  model?: string;
  mcp: { name: string; state: string; tools: number; problem?: string }[];
  documents: HealthReport["skills"] & { indexing: boolean };
  skills: { count: number; problems: { file: string; reason: string }[] };
}
