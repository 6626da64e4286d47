import { RateLimiterRedis } from "rate-limiter-flexible";
import type { Store } from "../../ports/store.js";
import { encode, wholeMs } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { COUNT, COUNT_ALL } from "./scripts.js";

const atLeastOneMs = (ms: number): number => Math.max(wholeMs(ms), 1);

export function createCounters(link: Link, keys: Keys): Pick<Store, "count" | "countAll"> {
  const countAll = link.script<number[]>("errandCountAll", COUNT_ALL);
  const limiter = new RateLimiterRedis({
    storeClient: link.client,
    keyPrefix: keys.counters,
    customIncrTtlLuaScript: COUNT,
    // Callers apply their own limits and windows.
    points: 0,
    duration: 0,
  });

  return {
    async count(key, amount, windowMs) {
      // The limiter hands the duration to our script untouched, and that reads it as milliseconds.
      const window = { customDuration: atLeastOneMs(windowMs) };
      const counter = await link.request(() => limiter.penalty(encode(key), Math.ceil(amount), window));
      return { total: counter.consumedPoints, resetInMs: counter.msBeforeNext };
    },

    countAll: async (counters, amount) =>
      countAll(
        counters.map(({ key }) => limiter.getKey(encode(key))),
        [Math.ceil(amount), ...counters.map(({ windowMs }) => atLeastOneMs(windowMs))],
      ),
  };
}
