import { z } from "zod";
import { splitByTokens } from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";

const FOOTNOTE_TOKENS = 40;

export const partNumber = z.int().positive().optional();

/** One part of a text that may be too long for one result, with how to get the next. */
export function inParts(text: string, asked: number | undefined, resultTokens: number): string {
  const part = asked ?? 1;
  const parts = splitByTokens(text, resultTokens - FOOTNOTE_TOKENS);
  if (parts.length <= 1 && part === 1) return text;
  if (part > parts.length) throw new RefusedError(`There is no part ${part}: the last is ${parts.length}.`);
  return `${parts[part - 1]}\n[Part ${part} of ${parts.length}.${part < parts.length ? ` Ask for part ${part + 1} to read on.` : ""}]`;
}
