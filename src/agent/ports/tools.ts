import type { Person, Place } from "./events.js";
import type { JsonObject } from "./json.js";
import type { ToolSpec } from "./model.js";
import type { ApprovalRule } from "./settings.js";
import type { JournalChange } from "./store.js";

/** The one tool that a person carries out, by answering a card. */
export const ASK_USER = "ask_user";

/** A person, with those of the settings' groups that they are in. */
export interface Member extends Person {
  /** Undefined if the look-up failed. */
  groups: string[] | undefined;
}

/** Who is calling, and where. */
export interface Scope {
  requester: Member;
  place: Place;
}

/** What the tool's author and the operator's settings say about it, taken together. */
export interface ToolTraits {
  effect: "read" | "write";
  /** Changes when the tool's schema or effect does. */
  fingerprint: string;
  idempotent: boolean;
  secrets: string[];
  approval: ApprovalRule[];
}

export interface Invocation extends Scope {
  tool: string;
  args: JsonObject;
  fingerprint: string;
  callId: string;
  turnId: string;
}

/** What a memory tool wants committed together with its result. */
export interface MemoryUse {
  journals: JournalChange[];
  /** Tells how far the words of this turn may spread: see `Turn.facts`. */
  facts: "shown" | "forgotten";
}

export interface ToolResult {
  /** Only `ok` and `unknown` can have changed anything. */
  status: "ok" | "failed" | "rate_limited" | "not_started" | "unknown";
  /** For the model, already capped. */
  text: string;
  memory?: MemoryUse;
}

export interface RunOptions {
  /** Ends the wait for a turn to run, and aborts a read. A write that has begun ignores it. */
  signal: AbortSignal;
  /** Awaited as the very last thing before the tool runs. On false, it does not. */
  begin(): Promise<boolean>;
  /** Gets the result of a write that ends after its time-out was reported. */
  onLateResult(result: ToolResult): void;
}

export interface Toolbox {
  /** The tools that this person may call here, in a stable order. */
  offer(scope: Scope): ToolSpec[];
  /** Undefined for a tool that does not exist or is disabled. */
  traits(tool: string): ToolTraits | undefined;
  /** Validates untrusted arguments and fills in defaults. `problem` is written for the caller. */
  check(tool: string, json: string, scope: Scope): Promise<{ args: JsonObject } | { problem: string }>;
  /** Applies rate limits, concurrency, the time-out and the cap on results. */
  run(invocation: Invocation, options: RunOptions): Promise<ToolResult>;
}
