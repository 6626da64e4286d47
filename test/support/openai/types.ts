export interface AskedMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  /** Data URLs, on a user message that has any. */
  images?: string[];
  calls?: { id: string; name: string; arguments: string }[];
  callId?: string;
}

/** A request, in the same form for both APIs. */
export interface Asked {
  api: "chat" | "responses";
  system: string;
  messages: AskedMessage[];
  tools: string[];
  body: Body;
  headers: Record<string, string | string[] | undefined>;
  /** Aborts when the client hangs up before the answer has ended. */
  signal: AbortSignal;
}

export interface Reply {
  text?: string | AsyncIterable<string>;
  /** String arguments are sent as they are, so they can be invalid. */
  calls?: { name: string; args: object | string }[];
  /** With calls, it must come back in every later request that holds them. */
  reasoning?: string;
  /** After the text and calls: drop the connection, fall silent, or report the output limit. */
  end?: "cut" | "stall" | "length";
  /** Input plus output. Estimated when left out. */
  tokens?: number;
  /** The same by kind, in place of `tokens`. `input` includes `cached`. */
  usage?: { input: number; cached?: number; output: number };
}

export interface Refusal {
  status: number;
  error: { message: string; code?: string; type?: string; param?: string };
  headers?: Record<string, string>;
}

/** An object is sent as one SSE event; text and bytes are sent as they are. Nothing is added. */
export interface Raw {
  chunks: Iterable<object | string> | AsyncIterable<object | string>;
  status?: number;
  headers?: Record<string, string>;
  end?: "cut" | "stall";
}

export type Answer = string | Reply | Refusal | Raw;

export interface Schema {
  type?: string | string[];
  [keyword: string]: unknown;
}

interface WireTool {
  type?: string;
  name?: string;
  parameters?: Schema;
  strict?: boolean;
  function?: WireTool;
}

export interface WirePart {
  type?: string;
  text?: string;
  image_url?: string | { url: string };
}

/** A Chat Completions message or a Responses input item. */
export interface WireItem {
  type?: string;
  id?: string;
  role?: string;
  content?: string | null | WirePart[];
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  reasoning_content?: string;
  encrypted_content?: string;
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string;
}

export interface Body {
  model?: string;
  instructions?: string;
  messages?: WireItem[];
  input?: WireItem[];
  tools?: WireTool[];
  max_tokens?: number;
  max_completion_tokens?: number;
  max_output_tokens?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  store?: boolean;
  [parameter: string]: unknown;
}

export interface EmbeddingsBody {
  model?: string;
  input: string[];
  encoding_format?: string;
}
