import type { AccountOwner, Accounts } from "./accounts.js";
import type { MadeFile } from "./blobs.js";
import type { Address, Person, Place } from "./events.js";
import type { Json, JsonObject } from "./json.js";
import type { ToolSpec } from "./model.js";
import type { ApprovalRule, LinkedCall } from "./settings.js";
import type { JournalChange } from "./store.js";
import type { Answer, Exchange, Need } from "./suspension.js";
import type { WorkingSet } from "./working-set.js";

/** The one tool that a person carries out, by answering a card. */
export const ASK_USER = "ask_user";
/** The state machine carries these out too. */
export const PLAN = "plan";
export const WITHDRAW = "withdraw";
/** The agent runs a helper for this one. */
export const DELEGATE = "delegate";
/** These two it calls unasked: for each attached file, and for a question when there is no model. */
export const READ_ATTACHMENT = "read_attachment";
export const SEARCH_KNOWLEDGE = "search_knowledge";

/** The agent keeps what this one loads in the prompt. */
export const LOAD_SKILL = "load_skill";

/** The arguments of `plan`, once checked. Steps are merged into the plan by id. */
export type PlanUpdate = {
  title?: string;
  abort?: boolean;
  steps?: {
    id: string;
    purpose?: string;
    dependsOn?: string[];
    tool?: string;
    args?: JsonObject;
    /** Of the tool, when `args` were checked. */
    fingerprint?: string;
    status?: "done" | "skipped";
  }[];
};

/** A person, with those of the settings' groups that they are in. */
export interface Member extends Person {
  /** Undefined if the look-up failed. */
  groups: string[] | undefined;
}

/** Who is calling, and where. */
export interface Scope {
  requester: Member;
  place: Place;
  /** A schedule or another app began the turn. */
  unattended?: boolean;
  /** A card of the requester's waits for approval in this conversation. */
  hasCards?: boolean;
  /** It has read the requester's own account, so nothing of it may be left in the channel. */
  isPrivate?: boolean;
  /** What is stored for its conversation is encrypted. */
  isSealed?: boolean;
  /** A helper calls, which may only read. */
  isHelper?: boolean;
  workingSet: WorkingSet;
}

/** What the tool's author and the operator's settings say about it, taken together. */
export interface ToolTraits {
  effect: "read" | "write";
  /** Changes when the tool's schema or effect does. Undefined while its server has yet to answer. */
  fingerprint: string | undefined;
  idempotent: boolean;
  secrets: string[];
  approval: ApprovalRule[];
  /** Lets a call through that would otherwise need approval. */
  isWaived?(args: JsonObject, workingSet: WorkingSet): boolean;
  /** What the tool does, for a card with no title. */
  summary?: string;
  /** The JSON Schema of its arguments. */
  parameters?: JsonObject;
  title?(args: JsonObject): string | undefined;
  /** The thing that a call acts on. Equal things give equal JSON. */
  subject?(args: JsonObject): Json;
  hasPreview?: boolean;
  /** The read that makes its preview, unless its own function does. */
  previewTool?: string;
  trusted?: boolean;
  sends?: boolean;
  /** It needs no approval, but changes what the channel remembers. */
  changesMemory?: boolean;
  /** The server at which it acts as its requester. */
  account?: string;
}

/** A call's arguments, once valid. `given` is what they were made from, if the schema changed a value. */
export interface Arguments {
  args: JsonObject;
  given?: JsonObject;
}

/** The call that takes a finished one back, and for how long it is offered. */
export type Undo = (LinkedCall & { withinMs: number }) | { problem: string };

export interface Invocation extends Scope {
  tool: string;
  args: JsonObject;
  fingerprint: string;
  callId: string;
  address: Address;
  owner: AccountOwner;
  answer?: Answer;
  /** The outside text that its arguments may have come from. */
  exposure?: string[];
}

/** What a memory tool wants committed together with its result. */
export interface MemoryUse {
  journals: JournalChange[];
  /** The facts that the result shows. */
  shownIds?: string[];
  forgot?: boolean;
}

/** What a built-in tool wants committed together with its result. */
export interface Effects {
  memory?: MemoryUse;
  workingSet?: Partial<WorkingSet>;
  /** To be posted in the conversation. */
  files?: MadeFile[];
  /** The ids of files on the working set, to be shown to the model for the rest of the turn. */
  imageIds?: string[];
  undo?: Undo;
  /** Names the outside text in the result, for a card. */
  outside?: string[];
}

export interface ToolResult extends Effects {
  /** `failed` is a known outcome, which needs no person to settle it. */
  status: "ok" | "failed" | "rate_limited" | "not_started" | "unknown" | "suspended";
  /** Why it is suspended. */
  need?: Need;
  /** The call that had to wait for this sign-in before it could even be checked. */
  next?: { tool: string } & (Arguments | { problem: string });
  /** For the model, already capped. */
  text: string;
}

export interface RunOptions extends Partial<Pick<Exchange, "ask" | "progress">> {
  /** Ends the wait for a turn to run, and aborts a read. A write that has begun ignores it. */
  signal: AbortSignal;
  /** Awaited as the very last thing before the tool runs. On false, it does not. */
  begin(): Promise<boolean>;
  /** Called if it has long been waiting for a slot. */
  onQueued?(): void;
  /** Gets the result of a write that ends after its time-out was reported. */
  onLateResult(result: ToolResult): void;
}

export interface Skill {
  name: string;
  description: string;
  body: string;
}

export interface OfferedTool extends ToolSpec {
  /** For people. Absent for a tool that is of use only to the model. */
  summary?: string;
}

/** What a tool server says of how to use its tools. */
export interface Guide {
  server: string;
  text: string;
}

export interface Toolbox {
  /** Waits, briefly, for a server that is still connecting to list this tool, or with no name its tools. */
  whenListed(tool?: string): Promise<void>;
  /** The tools that this person may call here, in a stable order. */
  offer(scope: Scope): OfferedTool[];
  /** What the model is shown: all of those tools if they fit in `tokens`, else a core set and those on the working set. */
  shortlist(scope: Scope, tokens: number): ToolSpec[];
  /** Those of the servers behind these tools. */
  guides(tools: ToolSpec[]): Guide[];
  /** The skills that this person may load here. */
  skills(scope: Scope): Skill[];
  /** The names of the tool servers that are not working. */
  outages(): string[];
  /** Undefined for a tool that does not exist or is disabled. */
  traits(tool: string): ToolTraits | undefined;
  /** Absent if no server has an account for each person. */
  readonly accounts?: Accounts;
  /**
   * Validates untrusted arguments and fills in defaults. `problem` is written for the caller. A server
   * that lists no tool until someone signs in gives its sign-in as the `tool` to call first.
   */
  check(
    tool: string,
    json: string,
    scope: Scope,
  ): Promise<(Arguments & { tool?: string }) | { problem: string }>;
  /** What the call would touch, whole. `inSlot` is for a call that holds a slot already. Never rejects unless aborted. */
  preview(
    invocation: Invocation,
    options: { signal: AbortSignal; inSlot: boolean },
  ): Promise<{ text: string } | { problem: string }>;
  /** Applies rate limits, concurrency, the time-out and the cap on results. */
  run(invocation: Invocation, options: RunOptions): Promise<ToolResult>;
}
