import type { Variables } from "../ports/variables.js";
import { readUrl } from "../util/variables.js";

export function readRedisUrl(variables: Variables): string | undefined {
  return readUrl(variables, "REDIS_URL", "redis", "redis://localhost:6379");
}
