import { createHash } from "node:crypto";
import type { EmbeddingsBody } from "./types.js";

const DIMENSIONS = 64;

/** OpenAI's limits, at the worst case of one token a byte. */
export function findEmbeddingFault({ model, input, encoding_format }: EmbeddingsBody): string | undefined {
  const sizes = input.map((text) => Buffer.byteLength(text));
  if (!model) return "A model is required.";
  if (encoding_format !== "float") return "This server sends floats, and they were not asked for.";
  if (input.length === 0 || input.length > 2048) return `Invalid 'input': ${input.length} texts.`;
  if (sizes.includes(0)) return "Invalid 'input': empty string.";
  if (input.some((text) => /\p{Surrogate}/u.test(text))) return "The body is not valid Unicode.";
  if (sizes.some((size) => size > 8192)) return "Invalid 'input': a text is over 8192 tokens.";
  if (sizes.reduce((sum, size) => sum + size) > 300_000) return "Invalid 'input': over 300000 tokens in all.";
  return undefined;
}

/** Listed backwards, so that a client has to go by `index`. */
export function embeddingsBody(vectors: number[][]): string {
  const data = vectors.map((embedding, index) => ({ object: "embedding", index, embedding }));
  return JSON.stringify({ object: "list", data: data.reverse() });
}

export function countWords(text: string): number[] {
  const vector = new Array(DIMENSIONS).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [""]) {
    vector[createHash("sha1").update(word).digest().readUInt8() % DIMENSIONS]++;
  }
  return vector;
}
