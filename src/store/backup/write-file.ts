import { createHash, randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { SetupError } from "../../ports/errors.js";
import { encode } from "../encoding.js";

const CHUNK_CHARACTERS = 65_536;

/** Writes the lines and their trailer to a draft, which takes the file's name once it is whole and on disk. */
export async function writeExportFile(
  file: string,
  lines: AsyncIterable<object>,
  signal?: AbortSignal,
): Promise<void> {
  requireFreeName(file);
  const draft = `${file}.${randomUUID().slice(0, 8)}.partial`;
  const output = createWriteStream(draft, { flags: "wx", mode: 0o600, flush: true });
  const closed = new Promise<void>((resolve) => output.once("close", resolve));
  try {
    const text = withTrailer(lines);
    await (/\.gz$/i.test(file)
      ? pipeline(text, createGzip(), output, { signal })
      : pipeline(text, output, { signal }));
    requireFreeName(file);
    await rename(draft, file);
  } catch (error) {
    // The draft may not have been opened yet.
    await closed;
    await rm(draft, { force: true }).catch(() => {});
    throw error;
  }
}

/** `export` typed for `import` must not replace the only backup. */
function requireFreeName(file: string): void {
  if (!existsSync(file)) return;
  throw new SetupError(`${file} already exists. Name a new file, or delete that one first.`);
}

async function* withTrailer(lines: AsyncIterable<object>): AsyncGenerator<string> {
  const hash = createHash("sha256");
  let chunk = "";
  for await (const line of lines) {
    const text = encode(line);
    hash.update(text);
    chunk += `${text}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  yield `${chunk}${encode({ kind: "end", sha256: hash.digest("hex") })}\n`;
}
