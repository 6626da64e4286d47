import type { Json } from "../../ports/json.js";
import { clip, headOf } from "../../util/text.js";

const HEADING = "The JSON is too long to show whole. These are some of its values:";
const VALUE_LENGTH = 1200;
const KEY_LENGTH = 60;
/** No more of one list or object than this could be shown. */
const MAX_ENTRIES = 200;
/** Of a GitHub payload, most is links for programs. */
const API_LINK = /^https?:\/\/(api\.|avatars\.|[^/]+\/api\/)/;

interface Field {
  path: string[];
  value: string | number | boolean;
  /** The lowest are shown first. */
  rank: number;
}

/**
 * The JSON, if it fits. Otherwise `path: value` lines, in its own order, for the values nearest its top
 * and the start of each list. Repeats make way for others, and empty values and API links are left out.
 */
export function excerpt(payload: Json, maxLength: number): string {
  const whole = JSON.stringify(payload);
  if (whole.length <= maxLength) return whole;

  const seen = new Set<string>();
  const lines = [...fieldsOf(payload, [], 0)].map(({ path, value, rank }) => {
    const shown = JSON.stringify(typeof value === "string" ? bothEnds(value) : value);
    const pair = `${path.at(-1)}: ${shown}`;
    const isRepeat = seen.has(pair);
    seen.add(pair);
    return { text: `${path.join(".") || "text"}: ${shown}`, rank: rank + (isRepeat ? 1.5 : 0) };
  });

  let room = maxLength - HEADING.length;
  const kept = new Set<(typeof lines)[number]>();
  for (const line of lines.toSorted((a, b) => a.rank - b.rank)) {
    if (line.text.length >= room) continue;
    room -= line.text.length + 1;
    kept.add(line);
  }
  return [HEADING, ...lines.filter((line) => kept.has(line)).map(({ text }) => text)].join("\n");
}

function* fieldsOf(value: Json, path: string[], rank: number): Generator<Field> {
  if (value === null || value === "") return;
  if (typeof value !== "object") {
    if (!API_LINK.test(String(value))) yield { path, value, rank };
    return;
  }
  // A list's later items are more of the same, and an object's later keys only a little less telling.
  const step = Array.isArray(value) ? 1 : 1 / 40;
  for (const [index, [key, each]] of Object.entries(value).slice(0, MAX_ENTRIES).entries()) {
    const depth = Array.isArray(value) ? 0 : 1;
    yield* fieldsOf(each, [...path, clip(key, KEY_LENGTH)], rank + depth + index * step);
  }
}

/** A log's error is at its end, and a description's point at its start. */
function bothEnds(text: string): string {
  if (text.length <= VALUE_LENGTH) return text;
  const tail = text.slice(-VALUE_LENGTH / 2).replace(/^[\udc00-\udfff]/, "");
  return `${headOf(text, VALUE_LENGTH / 2)} … ${tail}`;
}
