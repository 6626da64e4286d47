import type { Place } from "../../ports/events.js";
import type { Usage } from "../../ports/model.js";
import type { BudgetName, Prices, Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { day, duration, money } from "../../util/wording.js";
import { counterKey, MILLION, reservedKey, spenders, USAGE_DAYS } from "./usage.js";

/** With less room than this, a reply would be cut off before it said anything. */
const SMALLEST_REPLY_TOKENS = 200;
const BY_THE_TOKEN: Prices = { input: 1, cachedInput: 1, output: 1 };

type Counters = Pick<Store, "count" | "countAll">;
export type Unit = "tokens" | "cost";
type Counter = Parameters<Store["countAll"]>[0][number];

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

/** Where one call is counted, in one unit. `counters` begins with the budgets. */
interface Ledger {
  budgets: Budget[];
  counters: Counter[];
  twins: Counter[];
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
  { most, prices, model }: { most: Usage; prices: Prices | undefined; model: string },
): Promise<Reservation> {
  const holds = await Promise.all([
    hold(store, ledgerOf("tokens", settings, payer, model), BY_THE_TOKEN, most),
    ...(prices ? [hold(store, ledgerOf("cost", settings, payer, model), prices, most)] : []),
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
  { budgets, counters, twins }: Ledger,
  prices: Prices,
  most: Usage,
): Promise<Pick<Reservation, "settle"> & { shortfalls: { budget: Budget; tokens: number }[] }> {
  const reserved = count(most, prices);
  const totals = await store.countAll([...counters, ...twins], reserved);
  return {
    shortfalls: budgets.flatMap((budget, index) => {
      const excess = (totals[index] ?? 0) - budget.limit;
      // A free model goes on when the money has run out.
      return excess > 0 && reserved > 0 ? { budget, tokens: Math.ceil(excess / prices.output) } : [];
    }),
    settle: async (used) => {
      await Promise.all([
        store.countAll(counters, count(used, prices) - reserved),
        twins.length > 0 && store.countAll(twins, -reserved),
      ]);
    },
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

function budgetsOf(unit: Unit, { budgets, http }: Settings, { place, personId }: Payer): Budget[] {
  const owners: [BudgetName, string][] = [
    ["channel", spenders.channel(place)],
    ["total", spenders.total],
  ];
  if (personId !== undefined) owners.unshift(["user", spenders.user(place.platform, personId)]);
  const today = day(Date.now());
  return owners.map(([name, spender]) => ({
    unit,
    name,
    key: counterKey(unit, today, spender),
    windowMs: (http.console ? USAGE_DAYS : 2) * DAY_MS,
    limit:
      unit === "tokens"
        ? budgets.tokensPerDay[name]
        : Math.round((budgets.costPerDay[name] ?? Number.POSITIVE_INFINITY) * MILLION),
  }));
}

/** Only the console asks what each model has used, and how much of a counter is reserved. */
function ledgerOf(unit: Unit, settings: Settings, payer: Payer, model: string): Ledger {
  const budgets = budgetsOf(unit, settings, payer);
  if (!settings.http.console) return { budgets, counters: budgets, twins: [] };
  const key = counterKey(unit, day(Date.now()), spenders.model(model));
  const counters = [...budgets, { key, windowMs: USAGE_DAYS * DAY_MS }];
  return {
    budgets,
    counters,
    twins: counters.map(({ key, windowMs }) => ({ key: reservedKey(key), windowMs })),
  };
}
