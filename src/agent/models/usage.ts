import type { Place } from "../../ports/events.js";
import type { Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { channelIdOf } from "../ids.js";

// The console reads the budgets' own counters. Each has a twin for the part of it that is only reserved.

/** How far back the console shows usage. */
export const USAGE_DAYS = 31;
/** Counters hold whole numbers, so money is counted in millionths: tokens times their price. */
export const MILLION = 1_000_000;
/** So that a long report does not hold up the turns that share the connection. */
const COUNTERS_AT_ONCE = 1000;

/** Whose use a counter holds. */
export const spenders = {
  user: (platform: string, personId: string): string => `user:${platform}:${personId}`,
  channel: (place: Place): string => `channel:${channelIdOf(place)}`,
  model: (name: string): string => `model:${name}`,
  total: "total:all",
};

export const counterKey = (unit: string, date: string, spender: string): string =>
  `${unit}:${date}:${spender}`;
export const reservedKey = (key: string): string => `reserved:${key}`;

export interface Spending {
  tokens: number;
  cost: number;
  /** Set aside for calls that are under way, or that a crash cut off. It is not in the two above. */
  reservedTokens: number;
  reservedCost: number;
}

/** What each of these spent on that UTC day. */
export async function spendingOn(
  store: Pick<Store, "countAll">,
  date: string,
  who: string[],
): Promise<Spending[]> {
  const read = async (keys: string[]): Promise<number[]> => {
    const totals: number[] = [];
    for (let start = 0; start < keys.length; start += COUNTERS_AT_ONCE) {
      const counters = keys.slice(start, start + COUNTERS_AT_ONCE).map((key) => ({ key, windowMs: DAY_MS }));
      totals.push(...(await store.countAll(counters, 0)));
    }
    return totals;
  };
  const keysOf = (spender: string): string[] => {
    const [tokens, cost] = [counterKey("tokens", date, spender), counterKey("cost", date, spender)];
    return [tokens, cost, reservedKey(tokens), reservedKey(cost)];
  };
  // Most days end with nothing reserved, and many models have no prices. Release 0.1 kept no total for long.
  const inUse = (await read(keysOf(spenders.total))).map((total, kind) => kind === 0 || total > 0);
  const keys = who.map(keysOf);
  const columns = await Promise.all(
    inUse.map((isUsed, kind) => (isUsed ? read(keys.map((own) => own[kind] ?? "")) : [])),
  );
  return who.map((_, row) => {
    const [tokens = 0, cost = 0, reservedTokens = 0, reservedCost = 0] = columns.map((column) => column[row]);
    return {
      tokens: Math.max(tokens - reservedTokens, 0),
      cost: Math.max(cost - reservedCost, 0) / MILLION,
      reservedTokens,
      reservedCost: reservedCost / MILLION,
    };
  });
}
