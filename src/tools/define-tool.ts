import type { z } from "zod";
import type { Person, Place } from "../ports/events.js";
import type { Json, JsonObject } from "../ports/json.js";
import type { LinkedCall } from "../ports/settings.js";

export interface ToolContext {
  /** Aborts at the time-out, and for a read also when someone says "stop". */
  signal: AbortSignal;
  /** The same on every attempt at this call, so it can serve as an idempotency key. */
  callId: string;
  requester: Person;
  place: Place;
  /** The conversation's files, oldest first. Errand always gives them. */
  attachments?: ToolAttachment[];
}

export interface ToolAttachment {
  name: string;
  mimeType: string;
  bytes: number;
  read(): Promise<Uint8Array>;
}

/** Declared as a method, so that a tool with any schema is still a `Tool`. */
type OfArguments<Schema extends z.ZodType, Result, Rest extends unknown[] = []> = {
  call(args: z.output<Schema>, ...rest: Rest): Result;
}["call"];

export interface Tool<Schema extends z.ZodType = z.ZodType> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** Tells the model when to use it. */
  description: string;
  /** A `z.object`. What it parses must be plain JSON, since that is stored and shown for approval. */
  schema: Schema;
  /** A read runs at once. A write waits for approval and runs at most once. */
  effect: "read" | "write";
  /** One minute by default. */
  timeoutMs?: number;
  /** Running it twice with one `callId` does no more than once, so Errand may retry it unasked. */
  idempotent?: boolean;
  /** Names of arguments to mask in the audit log. */
  secrets?: string[];
  /** Its results hold no text that outsiders can write, so the guard need not mind them. */
  trusted?: boolean;
  /** It is a read whose arguments reach outsiders. */
  sends?: boolean;
  /** A card's headline: a function, or text such as "Refund {amount} of order {order}". */
  title?: string | OfArguments<Schema, string>;
  /** Shows on the card what a call will touch, and must give the same just before it runs. It must change nothing. */
  preview?: LinkedCall | OfArguments<Schema, unknown, [context: ToolContext]>;
  /** The arguments that identify the thing acted on. Only one call for it can wait or run. */
  subject?: string[] | OfArguments<Schema, Json>;
  /** The write that takes a call back. The finished card offers it for `withinMs`: an hour by default. */
  undo?: {
    tool: string;
    args: JsonObject | OfArguments<Schema, JsonObject, [result: unknown]>;
    withinMs?: number;
  };
  /** Return a string, anything that can be written as JSON, or a `ToolFile`. */
  execute(args: z.output<Schema>, context: ToolContext): unknown;
}

/** Declares a tool, inferring the type of its arguments from the schema. */
export function defineTool<Schema extends z.ZodType>(tool: Tool<Schema>): Tool<Schema> {
  return tool;
}

/**
 * Throw this to say that the call failed and nothing was done; the model reads the message. After
 * any other error from a write, its outcome is unknown and a person is asked.
 */
export class ToolError extends Error {
  override readonly name = "ToolError";
}
