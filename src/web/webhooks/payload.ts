import { type Json, parseJson } from "../../ports/json.js";
import { markLongNumbers, markNumber } from "../../util/long-numbers.js";
import { ApiError } from "../http/errors.js";

const MAX_DEPTH = 64;

/** Reads JSON whatever its Content-Type, which `curl -d` gets wrong. A number that would lose digits becomes text. */
export function parsePayload(body: Uint8Array): Json {
  const text = new TextDecoder().decode(body);
  // GitHub's default content type is a form with this one field.
  const json = text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text;
  const payload = parseJson(markLongNumbers(json).replaceAll(markNumber(""), ""));
  if (payload === undefined) {
    throw new ApiError("invalid_request", "The body is not valid JSON. Send uncompressed JSON in UTF-8.");
  }
  if (isDeeperThan(MAX_DEPTH, payload)) {
    throw new ApiError("invalid_request", `The JSON is nested deeper than the limit of ${MAX_DEPTH} levels.`);
  }
  return payload;
}

function isDeeperThan(levels: number, value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((each) => isDeeperThan(levels - 1, each));
}
