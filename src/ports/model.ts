import type { Json, JsonObject } from "./json.js";

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  parameters: JsonObject;
}

export interface ToolRequest {
  /** Never empty, and unique within one reply. */
  id: string;
  name: string;
  /** As the model wrote it: it may not be valid JSON. */
  arguments: string;
}

export interface AssistantMessage {
  role: "assistant";
  text: string;
  calls: ToolRequest[];
  /** What the provider needs back with this message, such as its reasoning. Stored, never shown. */
  replay?: Json;
}

export interface Image {
  mimeType: string;
  base64: string;
}

export type ModelMessage =
  | { role: "user"; text: string; images?: Image[] }
  | AssistantMessage
  | { role: "tool"; callId: string; text: string };

export interface ModelRequest {
  system: string;
  /** Starts with a user message. Each call is followed by its result before any other role. */
  messages: ModelMessage[];
  tools: ToolSpec[];
  maxOutputTokens: number;
  /** Lets the provider search the web, where its API offers that. */
  webSearch?: boolean;
}

export interface ModelReply {
  message: AssistantMessage;
  /** The reply hit `maxOutputTokens`. It then holds no calls: their arguments may be cut short. */
  truncated: boolean;
  /** Input plus output, if the server reported them. */
  tokens?: number;
  /** The same tokens by kind, so that each can be priced. */
  usage?: Usage;
  /** Set if the provider searched the web for it: the addresses of the pages that it cites. */
  webSources?: string[];
}

export interface Usage {
  /** The whole prompt, cached or not. */
  input: number;
  cachedInput: number;
  /** Reasoning included. */
  output: number;
}

export interface CompleteOptions {
  signal: AbortSignal;
  /** Gets each new piece of the visible answer, never reasoning. */
  onText?: (delta: string) => void;
  /** Gets each new piece of all that is billed, reasoning and calls too, so that an endless reply can be cut. */
  onOutput?: (delta: string) => void;
}

export interface Model {
  readonly name: string;
  /** One attempt. Rejects with the signal's reason if aborted, otherwise with a `ModelError`. */
  complete(request: ModelRequest, options: CompleteOptions): Promise<ModelReply>;
}

export type ModelFailure =
  | "unreachable"
  | "server_error"
  | "stalled"
  | "cut_off"
  | "rate_limited"
  | "quota"
  | "unauthorized"
  | "unknown_model"
  | "context_overflow"
  | "tools_unsupported"
  | "images_unsupported"
  | "filtered"
  | "bad_request";

/** The message is the server's own explanation, for the log. */
export class ModelError extends Error {
  override readonly name = "ModelError";

  constructor(
    readonly code: ModelFailure,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

// These two are classes and not codes, since programs switch over the codes.

/** The server is well, but what the model wrote is of no use. The next try may differ. */
export class BadSample extends ModelError {
  constructor(
    readonly flaw: "empty" | "malformed_call",
    message: string,
  ) {
    super("server_error", message);
  }
}

/** A refusal in unknown words. The cause may be a part of the request that can be left out. */
export class UnexplainedRefusal extends ModelError {
  constructor(message: string) {
    super("bad_request", message);
  }
}
