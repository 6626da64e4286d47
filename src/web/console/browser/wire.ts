// The parts of the server's answers that the console reads. docs/api.md describes them.

interface Named {
  id: string;
  name: string;
}

export interface Action {
  id: string;
  label: string;
  style?: "primary" | "danger";
  form?: { title: string; label: string; maxLength: number };
}

interface Card {
  turn: string;
  interaction: string;
  open: boolean;
  markdown: string;
  details?: string;
  footer: string;
  actions: Action[];
}

export type Entry = { id: string; at: string } & (
  | { type: "request"; request: string; kind: "message" | "answer" | "cancel"; person: Named; text?: string }
  | {
      type: "message";
      turn?: string;
      key: string;
      kind: "text" | "notice";
      markdown: string;
      onlyFor?: string;
    }
  | { type: "waiting"; turn: string }
  | { type: "cleared" }
  | ({ type: "question" } & Card)
  | ({ type: "approval" } & Card)
  | {
      type: "tool_call";
      turn: string;
      call: string;
      tool: string;
      arguments: object;
      state: string;
      outcome?: string;
    }
  | {
      type: "plan";
      turn: string;
      key: string;
      title: string;
      steps: { title: string; status: string }[];
      markdown: string;
    }
  | { type: "file"; turn: string; key: string; name: string; text: string; markdown: string }
  | { type: "completed"; turn: string }
  | { type: "failed"; turn: string; retryable: boolean }
  | { type: "idle" }
);

export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export interface Preview {
  type: "preview";
  turn: string;
  key: string;
  markdown: string;
}

export interface Place {
  platform: string;
  label: string;
  web?: { conversation: string; channel?: string };
}

export interface WaitingApproval {
  interaction: string;
  conversation: string;
  tool: string;
  requester: string;
  place: Place;
  openedAt: string;
  expiresAt: string;
  quorum: number;
  approvers: string[];
  votes: string[];
}

export interface ConversationSummary {
  id: string;
  place: Place;
  person: Named;
  state: string;
  code?: string;
  at: string;
}

export type TimelineEvent = { id: string; at: string } & (
  | { type: "received"; kind: "message" | "click" | "stop"; person: Named; waitMs: number }
  | { type: "turn"; state: string; code?: string }
  | { type: "model"; ms: number; firstTokenMs?: number; tokens: number; error?: string }
  | { type: "tool"; tool: string; state: string; outcome?: string; ms?: number }
  | { type: "error"; code: string }
);

export interface AuditRecord {
  callId: string;
  tool: string;
  effect: "read" | "write";
  arguments: object;
  requester: Named;
  platform: string;
  channel: string;
  channelName?: string;
  approvers: Named[];
  decidedBy?: Named;
  outcome: string;
  endedAt: string;
}

export interface Usage {
  days: string[];
  channels: { platform: string; label: string; tokens: number[] }[];
}

interface Files {
  count: number;
  problems: { file: string; reason: string }[];
}

export interface Health {
  ready: boolean;
  draining: boolean;
  adapters: { platform: string; ready: boolean }[];
  store: { name: string; reachable: boolean; problem?: string };
  model?: string;
  mcp: { name: string; state: string; tools: number; problem?: string }[];
  documents: Files & { indexing: boolean };
  skills: Files;
}
