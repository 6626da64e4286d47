import { z } from "zod";
import { isObject } from "../../ports/json.js";
import { ALL_SHARDS, type JournalEntry } from "../../ports/store.js";

const time = z.number();
const shard = z.literal(ALL_SHARDS);
/** Checked, but passed on as it is. */
const entry = z.custom<JournalEntry>(
  (value) => isObject(value) && typeof value.id === "string" && typeof value.expiresAt === "number",
);

/** What a store holds, in terms that suit both. Values are not looked into, so encrypted ones stay so. */
export const ITEM = z.discriminatedUnion("kind", [
  // Claims and blobs are conversations too. One that has only events has no revision and no state.
  z.object({
    kind: z.literal("conversation"),
    id: z.string(),
    revision: z.string().optional(),
    state: z.unknown().optional(),
    inbox: z.array(z.unknown()),
    dueAt: time.optional(),
    expiresAt: time,
  }),
  z.object({ kind: z.literal("journal"), id: z.string(), entries: z.array(entry) }),
  z.object({ kind: z.literal("card"), shard, entry }),
  z.object({ kind: z.literal("audit"), shard, writtenAt: time, expiresAt: time, record: z.unknown() }),
  z.object({ kind: z.literal("mark"), mark: z.string(), expiresAt: time }),
  z.object({ kind: z.literal("counter"), key: z.string(), total: z.number(), expiresAt: time }),
  z.object({ kind: z.literal("bookmark"), platform: z.string(), key: z.string(), value: z.string() }),
  z.object({ kind: z.literal("shelved"), shelf: z.string(), name: z.string(), value: z.unknown() }),
]);

export type Item = z.infer<typeof ITEM>;
export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

/** `errand chat` and `errand console` have a store beside the bot's. */
export const STORE_NAMES = ["bot", "chat"] as const;
export type StoreName = (typeof STORE_NAMES)[number];

export interface Source {
  /** Safe to show. */
  readonly where: string;
  /** Audit records and bookmarks come oldest first. Some items may have expired. */
  items(): AsyncIterable<Item>;
  /** The tables or keys that are neither carried nor left out on purpose. */
  strangers(): Promise<string[]>;
  /** Whether a bot runs on it. */
  isInUse(): Promise<boolean>;
  close(): Promise<void>;
}

export interface Target extends Source {
  /** Advice for when it is not empty. */
  readonly howToEmpty: string;
  isUnfinished(): Promise<boolean>;
  /** Marks it as unfinished, so that nothing else opens it, and then deletes what it holds. */
  begin(): Promise<void>;
  write(items: Item[]): Promise<void>;
  finish(): Promise<void>;
}

/** What is left of it now, if anything. */
export function unexpired(item: Item): Item | undefined {
  const isLive = ({ expiresAt }: { expiresAt: number }): boolean => expiresAt > Date.now();
  if (item.kind === "journal") {
    const entries = item.entries.filter(isLive);
    return entries.length > 0 ? { ...item, entries } : undefined;
  }
  if (item.kind === "card") return isLive(item.entry) ? item : undefined;
  return !("expiresAt" in item) || isLive(item) ? item : undefined;
}
