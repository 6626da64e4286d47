import type { Context } from "hono";
import { RefusedError } from "../../ports/errors.js";
import type { Store } from "../../ports/store.js";
import { percentEncode } from "../../util/text.js";
import type { Entry } from "../transcript/entries.js";
import { readFile } from "../transcript/files.js";
import { ApiError } from "./errors.js";

/** No browser runs anything in these. A page or an SVG could, so every other type is hidden. */
const PICTURES = /^image\/(png|jpeg|gif|webp)$/;

/** Only through its entry, so that a file is as private as that is, and goes when its transcript is cleared. */
export async function download(
  context: Context,
  store: Store,
  entries: Entry[],
  key: string,
): Promise<Response> {
  const entry = entries.findLast((each) => each.type === "file" && each.key === key);
  if (entry?.type !== "file") throw new ApiError("not_found", "There is no such file in this conversation.");
  const bytes = await readFile(store, entry).catch((error: unknown) => {
    throw error instanceof RefusedError ? new ApiError("not_found", error.message) : error;
  });
  const { name, mimeType = "" } = entry;
  const unsafe = /[^\w.-]/gu;
  return context.body(new Uint8Array(bytes), 200, {
    "Content-Type": PICTURES.test(mimeType) ? mimeType : "application/octet-stream",
    "Content-Disposition": `attachment; filename="${name.replace(unsafe, "_")}"; filename*=UTF-8''${name.replace(unsafe, percentEncode)}`,
  });
}
