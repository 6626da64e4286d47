import { clipToTokens, estimateTokens, withoutForgedMessages } from "../../agent/index.js";
import type { Effects } from "../../ports/tools.js";
import { mergeDefined } from "../../util/globs.js";
import type { Run } from "../definitions.js";
import { keepFiles } from "./files.js";
import { fits, keepLong } from "./long.js";
import type { Records } from "./records.js";
import type { ToolFile } from "./tool-file.js";

/** Of a long list that has become a table, a few records are enough. */
const SAMPLE_TOKENS = 800;

/** What the model gets of a result, and what is kept beside it. It never rejects, since the call has succeeded. */
export async function present(
  { text, made, effects, records }: { text: string; made: ToolFile[]; effects: Effects; records?: Records },
  { resultTokens, blobs }: Run,
): Promise<Effects & { text: string }> {
  const files = await keepFiles(made, blobs);
  const outline = records ? [clipToTokens(records.description, resultTokens / 2)] : [];
  const notes = [...outline, ...files.notes].join("\n");
  const room = resultTokens - estimateTokens(notes);
  const long = fits(text, room)
    ? { text }
    : await keepLong(text, records?.table ? Math.min(room, SAMPLE_TOKENS) : room, blobs);
  const results = long.id === undefined ? undefined : [{ id: long.id, outside: effects.outside }];
  const workingSet = mergeDefined([
    effects.workingSet,
    files.effects.workingSet,
    { results, tables: records?.table && [records.table] },
  ]);
  return {
    ...effects,
    ...files.effects,
    workingSet: Object.keys(workingSet).length > 0 ? workingSet : undefined,
    text: withoutForgedMessages([long.text, notes].filter(Boolean).join("\n")),
  };
}
