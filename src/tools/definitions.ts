import { z } from "zod";
import type { Blobs } from "../ports/blobs.js";
import type { JsonObject } from "../ports/json.js";
import type { ToolSpec } from "../ports/model.js";
import type { Exchange } from "../ports/suspension.js";
import type { Effects, Invocation, Scope, ToolTraits } from "../ports/tools.js";
import { oneLine } from "../util/text.js";
import { type Checked, isEmpty, parseWithZod } from "./arguments.js";
import type { CardParts } from "./cards/traits.js";
import type { Tool, ToolAttachment, ToolContext } from "./define-tool.js";
import type { SchemaTool } from "./source.js";

/**
 * Also the order in which tools earn a place in a small prompt. `bookkeeping` is Errand's own: it
 * needs no approval, channels' lists of tools do not bind it, and globs in the settings pass it by.
 */
export const TIERS = ["bookkeeping", "team", "builtin", "outside"] as const;

export interface Output extends Effects {
  value: unknown;
}

export interface Run extends Invocation {
  /** The most of a result that the model is given. */
  resultTokens: number;
  exchange: Exchange;
  blobs: Blobs;
  attachments: ToolAttachment[];
  /** Names its own result, if that is outside text. */
  outside?: string[];
  /** The requester has `query_table`, so a table can stand in for its rows. */
  mayQuery?: boolean;
}

/** A tool from any source, in the one form that the registry takes. */
export interface Definition
  extends Pick<Tool, "effect" | "timeoutMs" | "idempotent" | "secrets" | "trusted" | "sends">,
    Partial<Pick<ToolTraits, "approval" | "isWaived" | "changesMemory" | "account">> {
  spec: ToolSpec;
  /** For people. Absent if only the model has a use for the tool. */
  summary?: string;
  tier: (typeof TIERS)[number];
  /** Tools on one server hang together, so they have one share of the slots. */
  server?: string;
  /** What must stay the same for an approval to hold. */
  shape: unknown;
  /** The JSON Schema of its arguments after validation, which is what rules and the audit log see. */
  validated(): unknown;
  card?: CardParts;
  signsIn?: boolean;
  /** It is in the prompt only once it is on the working set. */
  onDemand?: boolean;
  /** It is a read, but posts, asks or changes what is remembered, which no helper may. */
  notForHelpers?: boolean;
  /** Names its result on a card, if that is outside text. */
  sourceOf?(args: JsonObject): string;
  isOffered?(scope: Scope): boolean;
  /** Keeps an optional parameter out of the prompt until it is of use. */
  hides?: { parameter: string; unless(scope: Scope): boolean };
  validate(given: JsonObject, scope: Scope): Checked | Promise<Checked>;
  run(invocation: Run, signal: AbortSignal): Promise<Output>;
}

/** One of Errand's own tools. Unlike a team's, it sees the whole invocation and can have effects. */
interface Builtin<Schema extends z.ZodType>
  extends Pick<Tool<Schema>, "name" | "description" | "schema">,
    Partial<Omit<Definition, "spec" | "shape" | "validated" | "validate" | "run">> {
  /** Checks and defaults that need to know who asks. It may throw a `RefusedError`. */
  complete?(args: z.output<Schema>, scope: Scope): JsonObject | Promise<JsonObject>;
  run(args: z.output<Schema>, invocation: Run, signal: AbortSignal): Output | Promise<Output>;
}

export function builtin<Schema extends z.ZodType>(tool: Builtin<Schema>): Definition {
  const { name, description, schema, complete, run, ...rest } = tool;
  return {
    effect: "read",
    tier: "builtin",
    trusted: true,
    ...rest,
    ...describeZod({ name, description, schema }, dropBounds),
    async validate(given, scope) {
      // No built-in tool has a use for an empty value.
      const filled = Object.entries(given).filter(([, value]) => !isEmpty(value));
      const checked = await parseWithZod(schema, Object.fromEntries(filled));
      return "args" in checked && complete
        ? { args: await complete(checked.args as z.output<Schema>, scope) }
        : checked;
    },
    run: async (invocation, signal) => run(invocation.args as z.output<Schema>, invocation, signal),
  };
}

export function fromTool(tool: Tool): Definition {
  const { title, preview, subject, undo } = tool;
  return {
    ...fromAuthor(tool),
    ...describeZod(tool, dropWhatIsImplied),
    card: {
      title,
      subject,
      undo,
      preview:
        typeof preview === "function"
          ? (invocation, signal) => preview(structuredClone(invocation.args), contextOf(invocation, signal))
          : preview,
    },
    tier: "team",
    // Copies, so that a tool cannot alter what was approved and is audited.
    run: async (invocation, signal) => ({
      value: await tool.execute(structuredClone(invocation.args), contextOf(invocation, signal)),
    }),
    validate: (given) => parseWithZod(tool.schema, given),
  };
}

export function fromSchemaTool(tool: SchemaTool): Definition {
  const { name, description, parameters } = tool;
  const spec = { name, description, parameters };
  return {
    ...fromAuthor(tool),
    ...(tool.title && { summary: tool.title }),
    spec,
    shape: parameters,
    validated: () => parameters,
    tier: "outside",
    server: tool.server,
    signsIn: tool.signsIn,
    account: tool.perUser ? tool.server : undefined,
    isOffered: ({ requester }) => !(tool.perUser && requester.app),
    async run(invocation, signal) {
      const { args, owner, exchange } = invocation;
      return {
        value: await tool.execute(structuredClone(args), {
          ...contextOf(invocation, signal),
          ...exchange,
          owner,
        }),
      };
    },
    validate: (given) => tool.validate(given),
  };
}

function fromAuthor(
  tool: Tool | SchemaTool,
): Omit<Definition, "spec" | "shape" | "validated" | "tier" | "validate" | "run"> {
  const { effect, timeoutMs, idempotent, secrets, trusted, sends } = tool;
  return {
    summary: firstSentence(tool.description) || tool.name,
    effect,
    timeoutMs,
    idempotent,
    secrets,
    trusted,
    sends,
  };
}

function contextOf(
  {
    callId,
    requester: { groups: _groups, ...requester },
    place,
    attachments,
  }: Invocation & Pick<Run, "attachments">,
  signal: AbortSignal,
): ToolContext {
  return { signal, callId, requester, place: { ...place }, attachments };
}

const sentences = new Intl.Segmenter("en", { granularity: "sentence" });

/** It says what the tool does. What follows is usually advice to the model. */
function firstSentence(description: string): string | undefined {
  const [paragraph = ""] = description.trim().split(/\n\s*\n/);
  return sentences.segment(oneLine(paragraph)).containing(0)?.segment.trim();
}

function describeZod(
  { name, description, schema }: Pick<Tool, "name" | "description" | "schema">,
  trim: (visited: Visited) => void,
): Pick<Definition, "spec" | "shape" | "validated"> {
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override: trim,
  });
  return {
    spec: { name, description, parameters: parameters as JsonObject },
    shape: z.toJSONSchema(schema, { io: "input", override: dropAnnotations }),
    validated: () => z.toJSONSchema(schema, { io: "output", unrepresentable: "any" }),
  };
}

type Visited = { jsonSchema: z.core.JSONSchema.BaseSchema };

/** Zod spells out what a date is, the safe range of an integer and that keys are strings, which only costs tokens. */
function dropWhatIsImplied({ jsonSchema }: Visited): void {
  if (["date", "email", "uuid"].includes(jsonSchema.format ?? "")) delete jsonSchema.pattern;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (JSON.stringify(jsonSchema.propertyNames) === '{"type":"string"}') delete jsonSchema.propertyNames;
}

/** The built-ins are in every prompt, and their bounds are far from ordinary use. They are still enforced. */
function dropBounds(visited: Visited): void {
  dropWhatIsImplied(visited);
  const { jsonSchema } = visited;
  for (const keyword of ["minLength", "maxLength", "maxItems", "exclusiveMinimum"])
    delete jsonSchema[keyword];
  if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
}

/** A reworded description, or a default such as today's date, is no reason to withdraw a card. */
function dropAnnotations({ jsonSchema }: Visited): void {
  delete jsonSchema.description;
  delete jsonSchema.default;
  delete jsonSchema._prefault;
}
