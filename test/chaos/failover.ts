import { setTimeout as sleep } from "node:timers/promises";
import { withClient } from "../support/redis.js";
import type { ReplicatedRedis } from "../support/redis-replicas.js";

/** What a primary accepted, by its own account, between the last that its replica had and its death. */
export interface Lag {
  from: number;
  /** Infinity until the promotion. */
  to: number;
  /** People's messages and clicks, with the platform's time. */
  events: { person: string; at: number }[];
  /** Those who are named in a conversation that was committed. */
  people: Set<string>;
  /** When replicas that were frozen meanwhile woke, and sent what they had in hand. */
  thaws: number[];
}

/** A Slack or Discord user's id. */
const PERSON = /(?<=")(U\d{8}|\d{17,20})(?=")/g;
const LAST_WORD = "the lag ends";

/** Lets the replica fall behind, promotes it, and gives it a replica of its own. */
export async function failOver(redis: ReplicatedRedis, lagMs: number, how: "stall" | "cut", lags: Lag[]) {
  await redis.settled();
  await withClient(redis.primary, async (client) => {
    // Errand does not wait for a replica that it has never counted, unless that is still listed.
    const id = /master_replid:(\w+)/.exec(await client.info("replication"))?.[1];
    const isCounted = (await client.hvals("errand:replicas")).every((record) => record === `1 ${id}`);

    const lag: Lag = {
      from: Date.now(),
      to: Number.POSITIVE_INFINITY,
      events: [],
      people: new Set(),
      thaws: [],
    };
    lags.push(lag);
    const monitor = await client.monitor();
    const allHeard = new Promise<void>((resolve) => {
      monitor.on("monitor", (_time, args: string[]) => (args[1] === LAST_WORD ? resolve() : note(lag, args)));
    });
    // Whatever the monitor has missed is thus on the replica.
    await redis.settled();
    redis.replicas[0].link[isCounted ? how : "stall"]();
    await sleep(lagMs);
    // Nor can it miss the end, as nothing is acknowledged from here on.
    redis.endpoint.cut();
    await Promise.all([client.echo(LAST_WORD), allHeard]);
    monitor.disconnect();
    client.disconnect();
    await redis.promote();
    lag.to = Date.now();
  });
  await redis.addReplica();
}

function note(lag: Lag, [command, key, ...values]: string[]) {
  if (command === "RPUSH" && key.includes(":inbox:")) {
    const { person, at } = JSON.parse(values[0]);
    if (person) lag.events.push({ person: person.id, at });
  } else if (command === "HSET" && key.includes(":state:")) {
    for (const id of values.join().match(PERSON) ?? []) lag.people.add(id);
  }
}
