import { DAY_MS } from "../time.js";
import { channelIdOf } from "./ids.js";
import type { Place } from "./ports/events.js";
import type { Settings } from "./ports/settings.js";
import type { Store } from "./ports/store.js";
import { USAGE_DAYS } from "./records/timeline.js";
import { day, duration } from "./wording.js";

/** With less room than this, a reply would be cut off before it said anything. */
const SMALLEST_REPLY_TOKENS = 200;

type Counters = Pick<Store, "count" | "countAll">;
type BudgetName = keyof Settings["budgets"]["tokensPerDay"];

/** Whose budgets a model call comes out of. A summary has no one person behind it. */
export interface Payer {
  place: Place;
  personId?: string;
}

const OWNERS: Record<BudgetName, string> = { user: "Your", channel: "This channel's", total: "The team's" };

/** The message is for the requester. */
export class OverBudget extends Error {
  override readonly name = "OverBudget";
}

export interface Reservation {
  /** Less than was asked for, near the end of a budget. */
  replyTokens: number;
  settle(usedTokens: number): Promise<void>;
}

/** Takes the most that a call can cost before making it, so that replicas cannot overshoot together. */
export async function reserveTokens(
  store: Counters,
  settings: Settings,
  payer: Payer,
  wanted: { promptTokens: number; replyTokens: number },
): Promise<Reservation> {
  const budgets = budgetsOf(settings, payer);
  const add = (amount: number): Promise<number[]> => store.countAll(budgets, amount);
  const reserved = wanted.promptTokens + wanted.replyTokens;
  const totals = await add(reserved);
  const excesses = budgets.map(({ limit }, index) => (totals[index] ?? 0) - limit);
  const excess = Math.max(0, ...excesses);
  const spent = budgets[excesses.indexOf(excess)];

  if (spent && excess > 0 && wanted.replyTokens - excess < SMALLEST_REPLY_TOKENS) {
    await add(-reserved);
    const limit = `daily budget of ${spent.limit.toLocaleString("en-US")} tokens (\`budgets.tokensPerDay.${spent.name}\`)`;
    const renewal = `Try again when those have finished, or when it renews in ${duration(DAY_MS - (Date.now() % DAY_MS))}, at midnight UTC.`;
    throw new OverBudget(
      `${OWNERS[spent.name]} ${limit} has too little left for this request, counting what is set aside for others in progress. ${renewal}`,
    );
  }
  return {
    replyTokens: wanted.replyTokens - excess,
    settle: async (usedTokens) => void (await add(usedTokens - reserved)),
  };
}

export async function tokensUsed(
  store: Counters,
  settings: Settings,
  payer: Payer,
): Promise<{ name: BudgetName; used: number; limit: number }[]> {
  const budgets = budgetsOf(settings, payer);
  const totals = await store.countAll(budgets, 0);
  return budgets.map(({ name, limit }, index) => ({ name, limit, used: totals[index] ?? 0 }));
}

export async function channelTokens(store: Counters, place: Place, date: string): Promise<number> {
  return (await store.count(counterKey(date, "channel", channelIdOf(place)), 0, DAY_MS)).total;
}

const counterKey = (date: string, name: BudgetName, owner: string): string =>
  `tokens:${date}:${name}:${owner}`;

/** Counts a message, and says why it is refused if it is one too many. */
export async function countMessage(
  store: Counters,
  { budgets }: Settings,
  platform: string,
  personId: string,
): Promise<string | undefined> {
  const { total, resetInMs } = await store.count(`messages:${platform}:${personId}`, 1, 60_000);
  if (total <= budgets.messagesPerMinute) return undefined;
  const limit = `${budgets.messagesPerMinute} messages a minute (\`budgets.messagesPerMinute\`)`;
  return `You're over the limit of ${limit}. Send that again in ${duration(resetInMs)}.`;
}

function budgetsOf(
  { budgets, http }: Settings,
  { place, personId }: Payer,
): { name: BudgetName; key: string; windowMs: number; limit: number }[] {
  const owners: [BudgetName, string][] = [
    ["channel", channelIdOf(place)],
    ["total", "all"],
  ];
  if (personId !== undefined) owners.unshift(["user", `${place.platform}:${personId}`]);
  const today = day(Date.now());
  return owners.map(([name, owner]) => ({
    name,
    key: counterKey(today, name, owner),
    // The console's chart is drawn from the channels' counters.
    windowMs: (name === "channel" && http.console ? USAGE_DAYS : 2) * DAY_MS,
    limit: budgets.tokensPerDay[name],
  }));
}
