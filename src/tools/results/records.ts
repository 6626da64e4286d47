import { conversationIdOf } from "../../agent/index.js";
import { messageOf } from "../../ports/errors.js";
import type { Table } from "../../ports/working-set.js";
import { emptyEarlier, keepRecords } from "../../tables/results.js";
import type { Run } from "../definitions.js";

export interface Records {
  table?: Table;
  description: string;
}

/** The table that a result makes, or why it makes none though it might have. It never rejects, since the call has succeeded. */
export async function recordsIn(
  text: string,
  { tool, outside, blobs, place, workingSet }: Run,
  signal: AbortSignal,
): Promise<Records | undefined> {
  const options = { owner: conversationIdOf(place), signal };
  const made: Records | undefined = await keepRecords({ tool, text, outside }, blobs, options).catch(
    (error: unknown) => ({ description: `This could not be kept as a table. ${messageOf(error)}` }),
  );
  if (made?.table) return made;
  const emptied: Records | undefined = await emptyEarlier(tool, workingSet.tables, blobs).catch(() => ({
    description: `Do not query ${tool}: it still holds an earlier call's rows.`,
  }));
  if (!emptied) return made;
  return { ...emptied, description: [made?.description, emptied.description].filter(Boolean).join("\n") };
}
