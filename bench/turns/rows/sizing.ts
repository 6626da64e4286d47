import type { Redis } from "ioredis";
import { number, type Options, type Row, redisBytes, redisInfo, scaled } from "../figures.js";
import { startRig } from "../rig.js";

const IN_FLIGHT = 10;

/** What each kind of turn adds to Redis, all told: state, memory, audit, counters and marks. */
export async function sizing(options: Options): Promise<Row[]> {
  const count = scaled(500, options);
  const rig = await startRig("Errand");
  // The first record in each shard costs more than later ones.
  await rig.askMany(count, IN_FLIGHT);
  const seats = Array.from({ length: count }, rig.seat);

  async function growth(work: () => Promise<unknown>, gauge = () => redisBytes(rig.redis)) {
    await rig.settle();
    const before = await gauge();
    await work();
    await rig.settle();
    return ((await gauge()) - before) / count;
  }
  const askAtEachSeat = async () => {
    for (let at = 0; at < count; at += IN_FLIGHT) {
      await Promise.all(seats.slice(at, at + IN_FLIGHT).map((seat) => rig.ask({}, seat)));
    }
  };
  const first = await growth(askAtEachSeat);
  const further = await growth(askAtEachSeat);
  const waiting = await growth(() => rig.askMany(count, IN_FLIGHT, { tool: "refund" }));
  const cpuMs = await growth(
    () => rig.askMany(count, IN_FLIGHT),
    async () =>
      1000 * ((await redisInfo(rig.redis, "used_cpu_user")) + (await redisInfo(rig.redis, "used_cpu_sys"))),
  );
  const audit = await auditRecordBytes(rig.redis);
  await rig.close();
  return [
    {
      measure: "Redis bytes for a new channel's conversation of one turn",
      errand: number(first),
      target: "at most 3,000",
      met: first <= 3000,
    },
    { measure: "Redis bytes for its second turn", errand: number(further) },
    { measure: "Redis bytes for a new conversation that waits for approval", errand: number(waiting) },
    { measure: "Redis bytes for a tool call's audit record, included above", errand: number(audit) },
    { measure: "Redis's CPU time for a turn", errand: `${number(cpuMs, 2)} ms` },
  ];
}

async function auditRecordBytes(redis: Redis) {
  let bytes = 0;
  let records = 0;
  for (const stream of await redis.keys("*:audit")) {
    bytes += (await redis.memory("USAGE", stream, "SAMPLES", 0)) ?? 0;
    records += await redis.xlen(stream);
  }
  return bytes / records;
}
