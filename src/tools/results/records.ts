import { conversationIdOf } from "../../agent/index.js";
import { messageOf } from "../../ports/errors.js";
import type { Table } from "../../ports/working-set.js";
import { keepRecords } from "../../tables/results.js";
import type { Run } from "../definitions.js";

export interface Records {
  table?: Table;
  description: string;
}

/** The table that a result makes, or why it makes none though it might have. It never rejects, since the call has succeeded. */
export function recordsIn(
  text: string,
  { tool, outside, blobs, place }: Run,
  signal: AbortSignal,
): Promise<Records | undefined> {
  return keepRecords({ tool, text, outside }, blobs, { owner: conversationIdOf(place), signal }).catch(
    (error: unknown) => ({ description: `This could not be kept as a table. ${messageOf(error)}` }),
  );
}
