import type { Redis } from "ioredis";

export interface Options {
  /** Multiplies every count of turns, approvals and conversations. */
  scale: number;
  repeats: number;
  profile?: string;
}

/** A line of the table. One with no target is given for information. */
export interface Row {
  measure: string;
  errand: string;
  peer?: string;
  floor?: string;
  target?: string;
  met?: boolean;
}

export const scaled = (count: number, { scale }: Options) => Math.max(Math.round(count * scale), 1);

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1));
}

export const number = (value: number, digits = 0) =>
  value.toLocaleString("en-US", { maximumFractionDigits: digits });
export const ms = (value: number) => `${number(value, value < 100 ? 1 : 0)} ms`;
export const megabytes = (bytes: number) => `${number(bytes / 1e6)} MB`;
export const times = (ratio: number) => `${ratio.toFixed(2)}×`;

export function table(rows: Row[]) {
  const lines = rows.map(({ measure, errand, peer = "", floor = "", target = "", met }) => {
    const verdict = met === undefined ? "" : met ? "yes" : "**no**";
    return `| ${[measure, errand, peer, floor, target, verdict].join(" | ")} |`;
  });
  return ["| Measure | Errand | Peer | Floor | Target | Met |", "|---|---|---|---|---|---|", ...lines].join(
    "\n",
  );
}

/** One figure of Redis's INFO. */
export async function redisInfo(redis: Redis, field: string) {
  return Number(new RegExp(`^${field}:(.*)$`, "m").exec(await redis.info())?.[1]);
}

/** What the data takes, without the server's start-up share and its buffers. */
export async function redisBytes(redis: Redis) {
  const fields = ["used_memory", "used_memory_startup", "mem_clients_normal", "mem_aof_buffer"];
  const [used, ...others] = await Promise.all(fields.map((field) => redisInfo(redis, field)));
  return others.reduce((left, other) => left - other, used);
}
