import type { Store } from "../../ports/store.js";
import { encode, wholeMs } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { COUNT } from "./scripts.js";

export function createCounters(link: Link, keys: Keys): Pick<Store, "count" | "countAll"> {
  const add = (counters: { key: string; windowMs: number }[], amount: number) =>
    link.run<[total: number, resetInMs: number][]>(
      COUNT,
      counters.map(({ key }) => keys.counter(encode(key))),
      [Math.ceil(amount), ...counters.map(({ windowMs }) => Math.max(wholeMs(windowMs), 1))],
    );

  return {
    async count(key, amount, windowMs) {
      const [[total, resetInMs] = [0, 0]] = await add([{ key, windowMs }], amount);
      return { total, resetInMs };
    },
    countAll: async (counters, amount) => (await add(counters, amount)).map(([total]) => total),
  };
}
