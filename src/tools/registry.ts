import { z } from "zod";
import { digest } from "../agent/ids.js";
import { SetupError } from "../agent/ports/errors.js";
import type { JsonObject } from "../agent/ports/json.js";
import type { ToolSpec } from "../agent/ports/model.js";
import type { Settings, ToolSettings } from "../agent/ports/settings.js";
import type { Invocation, MemoryUse, Scope, ToolTraits } from "../agent/ports/tools.js";
import { channelSettings, mayBeNamed } from "../agent/rules/channels.js";
import { matchesGlob, mergeMatching } from "../agent/rules/globs.js";
import type { Tool } from "./define-tool.js";

const DEFAULT_TIMEOUT_MS = 60_000;

/** Errand's own bookkeeping. It needs no approval, and only settings under its exact name apply. */
export interface Builtin<Schema extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  schema: Schema;
  secrets?: string[];
  isOffered?(scope: Scope): boolean;
  run(args: z.output<Schema>, invocation: Invocation): Promise<Output>;
}

export interface Output {
  value: unknown;
  memory?: MemoryUse;
}

/** A tool from any source, with the operator's settings applied. */
export interface Entry {
  spec: ToolSpec;
  schema: z.ZodType;
  traits: ToolTraits;
  settings: ToolSettings;
  timeoutMs: number;
  isOffered(scope: Scope): boolean;
  run(invocation: Invocation, signal: AbortSignal): Promise<Output>;
}

export function buildRegistry(tools: Tool[], builtins: Builtin[], settings: Settings): Map<string, Entry> {
  const clash = tools.find((tool) => builtins.some(({ name }) => name === tool.name));
  if (clash)
    throw new SetupError(`tools/: "${clash.name}" is the name of a built-in tool. Give yours another name.`);
  const entries = [
    ...builtins.map((builtin) => fromBuiltin(builtin, settings)),
    ...tools.map((tool) => fromTool(tool, settings)),
  ];
  checkSettings(entries, settings);
  return new Map(
    entries.filter((entry) => entry.settings.enabled !== false).map((entry) => [entry.spec.name, entry]),
  );
}

function fromTool(tool: Tool, settings: Settings): Entry {
  const own = mergeMatching(settings.tools, tool.name);
  const effect = own.effect ?? tool.effect;
  return {
    ...common(tool, effect, own),
    timeoutMs: own.timeoutMs ?? tool.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    isOffered: ({ place }) => isAllowedIn(place, tool.name, settings),
    async run({ args, callId, requester: { groups: _groups, ...requester }, place }, signal) {
      // Copies, so that a tool cannot alter what was approved and is audited.
      return {
        value: await tool.execute(structuredClone(args), { signal, callId, requester, place: { ...place } }),
      };
    },
  };
}

function fromBuiltin(builtin: Builtin, settings: Settings): Entry {
  return {
    ...common(builtin, "read", settings.tools.get(builtin.name) ?? {}),
    timeoutMs: DEFAULT_TIMEOUT_MS,
    isOffered: (scope) => builtin.isOffered?.(scope) ?? true,
    run: (invocation) => builtin.run(invocation.args, invocation),
  };
}

function common(
  { name, description, schema, idempotent, secrets = [] }: Omit<Tool, "effect" | "execute">,
  effect: Tool["effect"],
  settings: ToolSettings,
): Pick<Entry, "spec" | "schema" | "traits" | "settings"> {
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override: dropImpliedBounds,
  });
  const shape = z.toJSONSchema(schema, { io: "input", override: dropAnnotations });
  return {
    spec: { name, description, parameters: parameters as JsonObject },
    schema,
    settings,
    traits: {
      effect,
      fingerprint: digest([effect, JSON.stringify(shape)], 16),
      idempotent: settings.idempotent ?? idempotent ?? false,
      secrets: [...secrets, ...(settings.secrets ?? [])],
      approval: settings.approval ?? [],
    },
  };
}

type Visited = { jsonSchema: z.core.JSONSchema.BaseSchema };

/** Zod spells out the safe range of every integer, which only costs tokens. */
function dropImpliedBounds({ jsonSchema }: Visited): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
}

/** A reworded description, or a default such as today's date, is no reason to withdraw a card. */
function dropAnnotations({ jsonSchema }: Visited): void {
  delete jsonSchema.description;
  delete jsonSchema.default;
  delete jsonSchema._prefault;
}

function isAllowedIn(place: Scope["place"], name: string, settings: Settings): boolean {
  const allows = (globs: string[] | undefined): boolean =>
    globs?.some((glob) => matchesGlob(glob, name)) ?? true;
  // If the channel's name could not be looked up, any list under a name may be the one that binds.
  const mayBeBarred = [...settings.channels].some(
    ([key, { tools }]) => mayBeNamed(place, [key]) && !allows(tools),
  );
  return !mayBeBarred && allows(channelSettings(settings, place).tools);
}

/** A misspelt name would quietly leave a tool without the policy that was meant for it. */
function checkSettings(entries: Entry[], settings: Settings): void {
  const names = entries.map(({ spec }) => spec.name);
  for (const [key, { approval = [] }] of settings.tools) {
    // `server__tool` names belong to outside servers, which may come and go.
    if (key.includes("*") || key.includes("__")) continue;
    const entry = entries.find(({ spec }) => spec.name === key);
    if (!entry)
      throw new SetupError(
        `errand.yaml: tools.${key}: there is no such tool. Use one of ${names.join(", ")}, or remove the entry.`,
      );

    const known = Object.keys(entry.spec.parameters.properties ?? {});
    const stray = approval.flatMap(({ when }) => when).find(({ path }) => !known.includes(path[0] ?? ""));
    if (stray && !entry.spec.parameters.additionalProperties) {
      const fix = `Use one of its arguments: ${known.join(", ")}.`;
      throw new SetupError(
        `errand.yaml: tools.${key}.approval: "when" tests "${stray.path.join(".")}", which ${key} does not take. ${fix}`,
      );
    }
  }
}
