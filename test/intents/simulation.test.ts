import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createLog } from "../../src/config/log.js";
import { openRedis } from "../../src/store/redis/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { STORES } from "../recovery/stores.js";
import { startRedis } from "../support/redis.js";
import { breachesIn } from "./checker.js";
import type { Ledger } from "./ledger.js";
import { SABOTAGES } from "./sabotage.js";
import { type Options, simulate } from "./simulation.js";
import { tallyOf } from "./tally.js";

/** For a longer run, which prints its counts: ERRAND_TEST_SEEDS=200 npm run test:slow -- test/intents */
const WANTED_SEEDS = Number(process.env.ERRAND_TEST_SEEDS);
const FIRST_SEED = Number(process.env.ERRAND_TEST_FIRST_SEED) || 1;
const SEEDS = WANTED_SEEDS || 2;
/** Timing decides what a seed comes to, so a test takes more seeds until it has seen what it is after. */
const SPARE_SEEDS = 60;
const OFTEN = 3;
const FAST_FOLDER = existsSync("/dev/shm") ? "/dev/shm" : tmpdir();
const log = createLog({ level: "silent", secrets: [] });

/** Gives a function that plays one seed on an empty store. */
async function simulatorOn(kinds: string[]) {
  const folder = await mkdtemp(join(FAST_FOLDER, "errand-intents-"));
  const redis = kinds.includes("redis") ? await startRedis() : undefined;
  onTestFinished(async () => {
    await Promise.all([redis?.close(), rm(folder, { recursive: true, force: true })]);
  });
  return async (seed: number, options?: Options) => {
    const directory = join(folder, String(seed));
    const backend = await (redis && kinds[seed % kinds.length] === "redis"
      ? openRedis({ url: redis.url, prefix: `seed${seed}`, log })
      : openSqlite({ directory, log }));
    try {
      return await simulate(seed, backend.store, options);
    } finally {
      await backend.close();
      await rm(directory, { recursive: true, force: true });
    }
  };
}

it(`keeps every promise, on ${STORES.join(" and ")} in turn`, {
  timeout: 120_000 + 10_000 * SEEDS,
}, async () => {
  const play = await simulatorOn(STORES);
  const counts: Record<string, number> = {};
  const rare = () => Object.keys(counts).filter((kind) => counts[kind] < OFTEN);
  for (let played = 0; played < SEEDS || (rare().length > 0 && played < SPARE_SEEDS); played++) {
    const seed = FIRST_SEED + played;
    const outcome = await play(seed);
    expect.soft([...outcome.errors, ...breachesIn(outcome.ledger)], `seed ${seed}`).toEqual([]);
    for (const [kind, count] of Object.entries({ seeds: 1, ...tallyOf(outcome) }))
      counts[kind] = (counts[kind] ?? 0) + count;
  }
  if (WANTED_SEEDS) console.table(counts);
  expect(rare()).toEqual([]);
});

describe("the checker", () => {
  it.each(SABOTAGES)("sees through %s", async (_name, expected, create) => {
    const play = await simulatorOn(["sqlite"]);
    const unseen = new Set(expected);
    const until = (ledger: Ledger) => {
      for (const { breach } of breachesIn(ledger)) unseen.delete(breach);
      return unseen.size === 0;
    };
    for (let seed = 1; unseen.size > 0 && seed <= SPARE_SEEDS; seed++) {
      until((await play(seed, { sabotage: create(), until })).ledger);
    }
    expect([...unseen]).toEqual([]);
  });
});
