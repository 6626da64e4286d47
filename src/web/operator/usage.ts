import { type Spending, spenders, spendingOn } from "../../agent/index.js";
import type { Place } from "../../ports/events.js";
import type { Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { day } from "../../util/wording.js";
import { readShards } from "./daily-index.js";
import { SPENDERS, type SpenderEntry } from "./indexes.js";
import { labelOf } from "./places.js";

export interface UsageRow {
  label: string;
  platform?: string;
  /** A person's. */
  id?: string;
  /** One figure for each day, and their sum. */
  tokens: number[];
  total: number;
  cost: number;
  reservedTokens: number;
  reservedCost: number;
}

type Grouping = "channels" | "people" | "models";
type Identity = Pick<UsageRow, "label" | "platform" | "id">;

export async function tokenUse(store: Pick<Store, "readJournal" | "countAll">, dayCount: number) {
  const days = Array.from({ length: dayCount }, (_, ago) => day(Date.now() - ago * DAY_MS)).reverse();
  const rows = {
    channels: new Map<string, UsageRow>(),
    people: new Map<string, UsageRow>(),
    models: new Map<string, UsageRow>(),
  };

  function add(entry: SpenderEntry, date: string, spent: Spending | undefined): void {
    if (!spent || spent.tokens + spent.reservedTokens === 0) return;
    const [grouping, identity] = identify(entry);
    const key = `${identity.platform}:${identity.id ?? identity.label}`;
    const row = rows[grouping].get(key) ?? {
      ...identity,
      tokens: days.map(() => 0),
      total: 0,
      cost: 0,
      reservedTokens: 0,
      reservedCost: 0,
    };
    rows[grouping].set(key, row);
    const index = days.indexOf(date);
    row.tokens[index] = (row.tokens[index] ?? 0) + spent.tokens;
    row.total += spent.tokens;
    row.cost += spent.cost;
    row.reservedTokens += spent.reservedTokens;
    row.reservedCost += spent.reservedCost;
  }

  const listed = await spendersByDay(store, days);
  // Newest first, so that each keeps its latest name.
  for (const date of days.toReversed()) {
    const entries = [...(listed.get(date)?.values() ?? [])];
    if (entries.length === 0) continue;
    const spendings = await spendingOn(
      store,
      date,
      entries.map(({ id }) => id),
    );
    for (const [index, entry] of entries.entries()) add(entry, date, spendings[index]);
  }
  const ranked = (grouping: Grouping): UsageRow[] =>
    [...rows[grouping].values()].sort((a, b) => b.total - a.total);
  return { days, channels: ranked("channels"), people: ranked("people"), models: ranked("models") };
}

/** Once each, though a person or a model is listed in many shards. */
async function spendersByDay(store: Pick<Store, "readJournal">, days: string[]) {
  const listed = new Map(days.map((date) => [date, new Map<string, SpenderEntry>()]));
  // Where release 0.1 listed channels.
  for (const entry of await readShards<SpenderEntry & { day: string; place: Place }>(store, "active")) {
    const id = spenders.channel(entry.place);
    listed.get(entry.day)?.set(id, { ...entry, id });
  }
  for await (const { day: date, entries } of SPENDERS.byDay(store, Date.parse(days[0] ?? ""))) {
    for (const entry of entries) listed.get(date)?.set(entry.id, entry);
  }
  return listed;
}

function identify(entry: SpenderEntry): [Grouping, Identity] {
  if ("place" in entry) return ["channels", { platform: entry.place.platform, label: labelOf(entry.place) }];
  if ("model" in entry) return ["models", { label: entry.model }];
  return ["people", { platform: entry.platform, id: entry.person.id, label: entry.person.name }];
}
