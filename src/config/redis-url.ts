import { readUrl } from "./values.js";
import type { Variables } from "./variables.js";

export function readRedisUrl(variables: Variables): string | undefined {
  return readUrl(variables, "REDIS_URL", "redis", "redis://localhost:6379");
}
