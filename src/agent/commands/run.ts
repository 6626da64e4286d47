import type { JsonObject } from "../../ports/json.js";
import { parametersOf, typedValue } from "../calls/typed-arguments.js";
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
  given: [string, string][] | JsonObject,
  job: Job,
): Promise<Replied> {
  const scope = scopeOf(turn, job.current());
  await job.tools.whenListed(tool);
  const spec = job.tools.offer(scope).find(({ name }) => name === tool);
  const schemas = spec ? parametersOf(spec) : new Map<string, JsonObject>();
  const pairs = Array.isArray(given) ? given : [];
  const typed = Object.fromEntries(pairs.map(([key, text]) => [key, typedValue(text, schemas.get(key))]));
  const json = JSON.stringify(Array.isArray(given) ? typed : given);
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
