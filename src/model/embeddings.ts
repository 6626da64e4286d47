import type { JsonObject } from "../ports/json.js";
import { ModelError } from "../ports/model.js";
import { headInBytes } from "../util/text.js";
import { Connection, type ConnectionOptions } from "./connection.js";
import { CHECK_URL, toModelError } from "./failures.js";
import { asNumber, asObjects } from "./loose-json.js";
import type { EventReader, ServerEvent } from "./protocol.js";

/** Text Embeddings Inference takes no more by default, and OpenAI's 300,000 tokens hold this many. */
const BATCH_SIZE = 32;
/** A token is at least a byte, so this fits OpenAI's 8,192 in any language. */
const MAX_TEXT_BYTES = 8000;
/** Every model takes this much, so refusing it is not a matter of size. */
const MIN_TEXT_BYTES = 250;
const IDLE_TIMEOUT_MS = 120_000;

export interface Embedder {
  /**
   * A vector for each text, all of one length. Of a text too long for the model, the start is used.
   * Makes one attempt. Rejects with the signal's reason if aborted, otherwise with a `ModelError`.
   */
  embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]>;
}

/** The variables that an error about this server should name. */
export function variablesOf({ isSeparate }: { isSeparate?: boolean }): { url: string; key: string } {
  return isSeparate
    ? { url: "OPENAI_EMBEDDING_BASE_URL", key: "OPENAI_EMBEDDING_API_KEY" }
    : { url: "OPENAI_BASE_URL", key: "OPENAI_API_KEY" };
}

/** Throws a `SetupError` if the key or the URL cannot work. */
export function createEmbedder(
  options: Omit<ConnectionOptions, "idleTimeoutMs"> & { model: string; isSeparate?: boolean },
): Embedder {
  const { model, apiKey } = options;
  const connection = new Connection({ ...options, idleTimeoutMs: IDLE_TIMEOUT_MS });
  const checkUrl = `Check ${variablesOf(options).url} (it usually ends in /v1).`;
  let dimensions: number | undefined;
  let fewestBytesRefused = Number.POSITIVE_INFINITY;

  async function request(input: string[], signal: AbortSignal): Promise<Float32Array[]> {
    const reader = new ListReader();
    // Servers that lack base64 send floats regardless, so floats are the one form that all agree on.
    await connection.exchange("/embeddings", { model, input, encoding_format: "float" }, reader, signal);
    const vectors = inOrder(reader.items, input.length).map(toVector);
    const expected = dimensions ?? vectors[0]?.length;
    const odd = vectors.find((vector) => vector.length !== expected);
    if (odd) throw unusable(`a vector of ${odd.length} numbers where the others have ${expected}`);
    dimensions = expected;
    return vectors;
  }

  /** Undefined if that is too much. Local models take far less than OpenAI's, and say so only by refusing. */
  async function requestIfFits(input: string[], signal: AbortSignal): Promise<Float32Array[] | undefined> {
    try {
      return await request(input, signal);
    } catch (error) {
      signal.throwIfAborted();
      const failure = toModelError(error, apiKey);
      if (!(failure instanceof ModelError)) throw failure;
      const canShrink = input.length > 1 || input.some((text) => Buffer.byteLength(text) > MIN_TEXT_BYTES);
      if (failure.code === "context_overflow" && canShrink) return undefined;
      throw new ModelError(failure.code, failure.message.replace(CHECK_URL, checkUrl), failure.retryAfterMs);
    }
  }

  async function embedAlone(text: string, signal: AbortSignal): Promise<Float32Array> {
    const [vector] = (await requestIfFits([text], signal)) ?? [];
    if (vector) return vector;
    const bytes = Buffer.byteLength(text);
    fewestBytesRefused = Math.min(fewestBytesRefused, bytes);
    return embedAlone(startOf(text, Math.max(Math.floor(bytes * 0.7), MIN_TEXT_BYTES)), signal);
  }

  /**
   * Only a text that is refused on its own is cut, so no vector depends on its neighbours. One that may
   * be refused goes alone from the start, since llama.cpp works through a batch before it refuses it.
   */
  async function embedBatch(texts: string[], signal: AbortSignal): Promise<Float32Array[]> {
    const short = texts.filter((text) => Buffer.byteLength(text) < fewestBytesRefused);
    const together = short.length > 1 ? await requestIfFits(short, signal) : undefined;
    const known = new Map(together?.map((vector, at) => [short[at], vector]));
    const vectors: Float32Array[] = [];
    for (const text of texts) vectors.push(known.get(text) ?? (await embedAlone(text, signal)));
    return vectors;
  }

  return {
    async embed(texts, signal) {
      const vectors: Float32Array[] = [];
      for (let start = 0; start < texts.length; start += BATCH_SIZE) {
        const batch = texts.slice(start, start + BATCH_SIZE).map((text) => startOf(text, MAX_TEXT_BYTES));
        vectors.push(...(await embedBatch(batch, signal)));
      }
      return vectors;
    },
  };
}

class ListReader implements EventReader {
  progress: EventReader["progress"] = "open";
  items: JsonObject[] = [];

  take(event: ServerEvent): void {
    if (event === "done" || !Array.isArray(event.data)) return;
    this.items = asObjects(event.data);
    this.progress = "closed";
  }
}

/** Never empty. */
function startOf(text: string, maxBytes: number): string {
  return headInBytes(text.trim(), maxBytes) || "(empty)";
}

/** Gemini leaves out an index of zero, and some servers every index. */
function inOrder(items: JsonObject[], count: number): JsonObject[] {
  if (items.length !== count) throw unusable(`${items.length} vectors for ${count} texts`);
  return items.toSorted((a, b) => (asNumber(a.index) ?? 0) - (asNumber(b.index) ?? 0));
}

function toVector({ embedding }: JsonObject): Float32Array {
  const numbers = Array.isArray(embedding) ? embedding : [];
  const vector = Float32Array.from(numbers, (value) => asNumber(value) ?? Number.NaN);
  if (vector.length === 0 || !vector.every(Number.isFinite)) {
    throw unusable("a vector that is not a list of numbers");
  }
  if (vector.every((value) => value === 0)) throw unusable("a vector of zeros");
  return vector;
}

function unusable(what: string): ModelError {
  const advice = "Check that OPENAI_EMBEDDING_MODEL names an embedding model.";
  return new ModelError("server_error", `The server sent ${what}. ${advice}`);
}
