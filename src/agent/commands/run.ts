import type { Json, JsonObject } from "../../ports/json.js";
import type { ToolSpec } from "../../ports/model.js";
import { scopeOf } from "../runtime/conversation.js";
import type { Replied } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Turn } from "../turn/state.js";

export const RUN_USAGE =
  'Write `run TOOL key=value …`, and put quotes around a value with spaces: `reason="arrived broken"`. `tools` lists the tools and their keys.';

/** A typed command takes the place of a model reply, so it meets the same checks from there on. */
export async function proposeRun(
  turn: Turn,
  tool: string,
  pairs: [string, string][],
  job: Job,
): Promise<Replied> {
  const scope = scopeOf(turn, job.current());
  await job.tools.whenListed(tool);
  const spec = job.tools.offer(scope).find(({ name }) => name === tool);
  const schemas = spec ? parametersOf(spec) : new Map<string, JsonObject>();
  const json = JSON.stringify(
    Object.fromEntries(pairs.map(([key, text]) => [key, typedValue(text, schemas.get(key))])),
  );
  const repeated = pairs.find(([key], index) => pairs.findIndex(([other]) => other === key) < index);
  const checked = repeated
    ? { problem: `${repeated[0]} is given twice.` }
    : await job.tools.check(tool, json, scope);
  const requestId = `run_${turn.id}`;
  return {
    type: "replied",
    turnId: turn.id,
    message: { role: "assistant", text: "", calls: [{ id: requestId, name: tool, arguments: json }] },
    proposals: [{ requestId, tool, ...checked }],
    modelMs: 0,
    notices: [],
  };
}

export function parametersOf({ parameters }: ToolSpec): Map<string, JsonObject> {
  return new Map(Object.entries((parameters.properties ?? {}) as Record<string, JsonObject>));
}

/** Text stays text wherever the schema takes it, so `007` and long ids keep every digit. */
function typedValue(text: string, schema: JsonObject | undefined): Json {
  const types = typesOf(schema);
  if (types.includes("string")) return text;
  if (types.includes("array") && !text.startsWith("[")) {
    const items = text === "" ? [] : text.split(",");
    return items.map((item) => typedValue(item.trim(), schema?.items as JsonObject | undefined));
  }
  try {
    return JSON.parse(text) as Json;
  } catch {
    // Validation will say what was expected instead.
    return text;
  }
}

function typesOf(schema: JsonObject | undefined): Json[] {
  if (!schema) return [];
  const alternatives = (schema.anyOf ?? schema.oneOf ?? []) as JsonObject[];
  return [schema.type ?? [], ...alternatives.map(typesOf)].flat();
}
