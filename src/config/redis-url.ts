import type { Variables } from "../ports/variables.js";
import { readUrl } from "../util/variables.js";

export function readRedisUrl(variables: Variables): string | undefined {
  const url = variables.get("REDIS_URL");
  // A list of Sentinels is no URL to Node. The store checks its form.
  if (url && /^rediss?[+-]sentinel:/.test(url)) return url;
  return readUrl(variables, "REDIS_URL", "redis", "redis://localhost:6379");
}
