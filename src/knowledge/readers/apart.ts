import { once } from "node:events";
import PQueue from "p-queue";
import { RefusedError } from "../../ports/errors.js";
import { type Document, MAX_FILE_BYTES } from "./document.js";
import { type Format, formatOf } from "./formats.js";
import { readDocument } from "./index.js";
import { startWorker } from "./worker.js";

export interface Job {
  name: string;
  bytes: Uint8Array;
  mimeType: string | undefined;
}

export type Outcome = { document: Document } | { refusal: string };

const LIMITS = { timeMs: 60_000, memoryMb: 768 };
type Limits = Partial<typeof LIMITS>;
/** Files up to these sizes are not worth starting a thread for. */
const MAX_INLINE_BYTES: Record<Format, number> = {
  text: 16_384,
  markdown: 16_384,
  csv: 16_384,
  html: 2048,
  pdf: 0,
  docx: 0,
  pptx: 0,
  xlsx: 0,
};
const MEMORY_CHECK_MS = 50;

const threads = new PQueue({ concurrency: 2 });

/** `readDocument` that cannot block the event loop. Rejects with the signal's reason if aborted. */
export async function readApart(
  name: string,
  bytes: Uint8Array,
  mimeType: string | undefined,
  signal: AbortSignal,
  limits: Limits = {},
): Promise<Document> {
  signal.throwIfAborted();
  const format = formatOf(name, mimeType);
  const isRefusedUnread = format === undefined || bytes.length > MAX_FILE_BYTES;
  if (isRefusedUnread || bytes.length <= MAX_INLINE_BYTES[format]) return readDocument(name, bytes, mimeType);
  return threads.add(() => readInThread({ name, bytes, mimeType }, signal, limits), { signal });
}

async function readInThread(job: Job, signal: AbortSignal, limits: Limits): Promise<Document> {
  const { timeMs, memoryMb } = { ...LIMITS, ...limits };
  const tooLarge = new RefusedError(
    `${job.name} is too large: reading it takes more than ${memoryMb} MB of memory.`,
  );
  const tooSlow = new RefusedError(`${job.name} takes more than ${timeMs / 1000} s to read.`);
  const limit = new AbortController();
  const stop = AbortSignal.any([signal, limit.signal]);
  const worker = startWorker(new URL("./apart-job.js", import.meta.url), {
    workerData: job,
    resourceLimits: { maxOldGenerationSizeMb: memoryMb },
  });
  worker.on("error", (error: NodeJS.ErrnoException) => {
    limit.abort(error.code === "ERR_WORKER_OUT_OF_MEMORY" ? tooLarge : error);
  });
  const timer = setTimeout(() => limit.abort(tooSlow), timeMs);
  // The thread's own limit leaves out buffers, which is where a compressed stream unpacks.
  const ceiling = process.memoryUsage.rss() + memoryMb * 2 ** 20;
  const watch = setInterval(
    () => process.memoryUsage.rss() > ceiling && limit.abort(tooLarge),
    MEMORY_CHECK_MS,
  );

  try {
    const [outcome] = (await once(worker, "message", { signal: stop })) as [Outcome];
    if ("refusal" in outcome) throw new RefusedError(outcome.refusal);
    return outcome.document;
  } catch (error) {
    throw stop.aborted ? stop.reason : error;
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
    await worker.terminate();
  }
}
