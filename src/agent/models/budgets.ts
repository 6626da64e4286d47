import type { Place } from "../../ports/events.js";
import type { Usage } from "../../ports/model.js";
import type { BudgetName, Prices, Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { day, duration, money } from "../../util/wording.js";
import { channelIdOf } from "../ids.js";

/** With less room than this, a reply would be cut off before it said anything. */
const SMALLEST_REPLY_TOKENS = 200;
/** Counters hold whole numbers, so money is counted in millionths: tokens times their price. */
const MILLION = 1_000_000;
const BY_THE_TOKEN: Prices = { input: 1, cachedInput: 1, output: 1 };

/** How far back the console shows usage. */
export const USAGE_DAYS = 31;

type Counters = Pick<Store, "count" | "countAll">;
export type Unit = "tokens" | "cost";

/** Whose budgets a model call comes out of. A summary has no one person behind it. */
export interface Payer {
  place: Place;
  personId?: string;
}

interface Budget {
  unit: Unit;
  name: BudgetName;
  key: string;
  windowMs: number;
  /** As counted. Infinite for a cost that is only recorded. */
  limit: number;
}

const OWNERS: Record<BudgetName, string> = { user: "Your", channel: "This channel's", total: "The team's" };

/** The message is for the requester. */
export class OverBudget extends Error {
  override readonly name = "OverBudget";
}

export interface Reservation {
  /** Less than was asked for, near the end of a budget. */
  replyTokens: number;
  settle(used: Usage): Promise<void>;
}

/** Takes the most that a call can cost before making it, so that replicas cannot overshoot together. */
export async function reserve(
  store: Counters,
  settings: Settings,
  payer: Payer,
  { most, prices }: { most: Usage; prices: Prices | undefined },
): Promise<Reservation> {
  const holds = await Promise.all([
    hold(store, budgetsOf("tokens", settings, payer), BY_THE_TOKEN, most),
    ...(prices ? [hold(store, budgetsOf("cost", settings, payer), prices, most)] : []),
  ]);
  const settle = async (used: Usage): Promise<void> =>
    void (await Promise.all(holds.map((each) => each.settle(used))));
  const [tightest] = holds.flatMap(({ shortfalls }) => shortfalls).sort((a, b) => b.tokens - a.tokens);
  const replyTokens = most.output - (tightest?.tokens ?? 0);
  if (!tightest || replyTokens >= SMALLEST_REPLY_TOKENS) return { replyTokens, settle };
  await settle(NOTHING);
  throw new OverBudget(explain(tightest.budget));
}

export const NOTHING: Usage = { input: 0, cachedInput: 0, output: 0 };

export const costOf = (usage: Usage, prices: Prices): number => count(usage, prices) / MILLION;

function count({ input, cachedInput, output }: Usage, prices: Prices): number {
  const exact =
    (input - cachedInput) * prices.input + cachedInput * prices.cachedInput + output * prices.output;
  return Math.round(exact);
}

/** A shortfall is how many tokens shorter the reply must be to stay within that budget. */
async function hold(
  store: Counters,
  budgets: Budget[],
  prices: Prices,
  most: Usage,
): Promise<Pick<Reservation, "settle"> & { shortfalls: { budget: Budget; tokens: number }[] }> {
  const reserved = count(most, prices);
  const totals = await store.countAll(budgets, reserved);
  return {
    shortfalls: budgets.flatMap((budget, index) => {
      const excess = (totals[index] ?? 0) - budget.limit;
      // A free model goes on when the money has run out.
      return excess > 0 && reserved > 0 ? { budget, tokens: Math.ceil(excess / prices.output) } : [];
    }),
    settle: async (used) => void (await store.countAll(budgets, count(used, prices) - reserved)),
  };
}

function explain({ unit, name, limit }: Budget): string {
  const amount = unit === "cost" ? money(limit / MILLION) : `${limit.toLocaleString("en-US")} tokens`;
  const budget = `${OWNERS[name]} daily budget of ${amount} (\`budgets.${unit}PerDay.${name}\`)`;
  const renewal = `It renews in ${duration(DAY_MS - (Date.now() % DAY_MS))}, at midnight UTC.`;
  return `${budget} has too little left for this request. ${renewal} \`usage\` shows it, with what is set aside for any requests in progress.`;
}

export async function usedToday(
  unit: Unit,
  store: Counters,
  settings: Settings,
  payer: Payer,
): Promise<{ name: BudgetName; used: number; limit: number }[]> {
  const budgets = budgetsOf(unit, settings, payer);
  const totals = await store.countAll(budgets, 0);
  const scale = unit === "cost" ? MILLION : 1;
  return budgets.map(({ name, limit }, index) => ({
    name,
    limit: limit / scale,
    used: (totals[index] ?? 0) / scale,
  }));
}

export async function channelTokens(store: Counters, place: Place, date: string): Promise<number> {
  return (await store.count(counterKey("tokens", date, "channel", channelIdOf(place)), 0, DAY_MS)).total;
}

const counterKey = (unit: Unit, date: string, name: BudgetName, owner: string): string =>
  `${unit}:${date}:${name}:${owner}`;

function budgetsOf(unit: Unit, { budgets, http }: Settings, { place, personId }: Payer): Budget[] {
  const owners: [BudgetName, string][] = [
    ["channel", channelIdOf(place)],
    ["total", "all"],
  ];
  if (personId !== undefined) owners.unshift(["user", `${place.platform}:${personId}`]);
  const today = day(Date.now());
  return owners.map(([name, owner]) => ({
    unit,
    name,
    key: counterKey(unit, today, name, owner),
    // The console's chart is drawn from the channels' counters.
    windowMs: (name === "channel" && http.console ? USAGE_DAYS : 2) * DAY_MS,
    limit:
      unit === "tokens"
        ? budgets.tokensPerDay[name]
        : Math.round((budgets.costPerDay[name] ?? Number.POSITIVE_INFINITY) * MILLION),
  }));
}
