import { getMimeType } from "hono/utils/mime";
import { LIMITS, textOfFile } from "../../agent/index.js";
import type { Blobs, MadeFile } from "../../ports/blobs.js";
import { messageOf } from "../../ports/errors.js";
import type { Effects } from "../../ports/tools.js";
import type { ConversationFile } from "../../ports/working-set.js";
import { isToolFile, type ToolFile } from "./tool-file.js";

const SEEN_BY_MODELS = /^image\/(png|jpeg|gif|webp)$/;

/** The files in what a tool returned, and the rest of it. */
export function splitFiles(value: unknown): { made: ToolFile[]; rest: unknown } {
  const items = Array.isArray(value) ? value : [value];
  const made = items.filter(isToolFile);
  if (made.length === 0) return { made, rest: value };
  const others = items.filter((item) => !isToolFile(item));
  return { made, rest: others.length > 1 ? others : others[0] };
}

/** Stores them, to be posted and to join the conversation's files. `notes` tell the model what became of each. */
export async function keepFiles(
  made: ToolFile[],
  blobs: Blobs,
): Promise<{ notes: string[]; effects: Effects }> {
  const notes =
    made.length > LIMITS.filesPerResult
      ? [`Only its first ${LIMITS.filesPerResult} files are kept, which is the limit.`]
      : [];
  const files: ConversationFile[] = [];
  const posted: MadeFile[] = [];
  for (const file of made.slice(0, LIMITS.filesPerResult)) {
    const name = safeName(file.name);
    const bytes = Buffer.from(file.data);
    const unnamed = typeof file.data === "string" ? "text/plain" : "application/octet-stream";
    const mimeType = (file.mimeType ?? getMimeType(name) ?? unnamed).replace(/;.*/, "");
    const facts = { name, mimeType, bytes: bytes.length };
    const text = bytes.length <= LIMITS.inlineFileBytes ? textOfFile(mimeType, bytes) : undefined;
    if (text !== undefined) posted.push({ ...facts, text });
    try {
      const blob = await blobs.put(bytes);
      files.push({ id: `${blob.slice(0, 6)}/${name}`, ...facts, blob, source: {} });
      if (text === undefined) posted.push({ ...facts, blob });
      notes.push(`${name} is attached.`);
    } catch (error) {
      // The call has succeeded, which matters more than its file.
      const fate = text === undefined ? "could not be attached" : "is attached, but no tool can read it";
      notes.push(`${name} ${fate}. ${messageOf(error)}`);
    }
  }
  const imageIds = files.filter(({ mimeType }) => SEEN_BY_MODELS.test(mimeType)).map(({ id }) => id);
  return { notes, effects: posted.length > 0 ? { files: posted, imageIds, workingSet: { files } } : {} };
}

export function safeName(name: string): string {
  return (
    name
      .replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "_")
      .slice(-80)
      .replace(/^[.-]+/, "") || "file"
  );
}
