import { setTimeout as sleep } from "node:timers/promises";
import { median, ms, number, type Options, type Row, scaled } from "../figures.js";
import { type Rig, startRig } from "../rig.js";

const NEARBY_MS = 5;
/** Long enough that a turn's own time is lost beside its round trips, and short of any timer of a bot's. */
const PROBE_MS = 40;
const SECONDS_IN_A_MONTH = 30 * 86_400;

export async function roundTrips(options: Options): Promise<Row[]> {
  const rigs = [await startRig("Errand", { relayed: true }), await startRig("peer", { relayed: true })];
  async function timeAlone(rig: Rig, delayMs: number, count: number) {
    Object.assign(rig.relay ?? {}, { delayMs });
    const times: number[] = [];
    while (times.length < scaled(count, options)) {
      times.push((await rig.ask()).ms);
      await sleep(4 * delayMs);
    }
    return median(times);
  }
  const results: { nearby: number; trips: number }[] = [];
  for (const rig of rigs) {
    await rig.askMany(scaled(500, options), 10);
    const [base, nearby, probed] = [
      await timeAlone(rig, 0, 100),
      await timeAlone(rig, NEARBY_MS, 100),
      await timeAlone(rig, PROBE_MS, 20),
    ];
    results.push({ nearby, trips: (probed - base) / PROBE_MS });
    await rig.close();
  }
  const [errand, peer] = results;
  return [
    {
      measure: "Redis round trips in series, from mention to reply",
      errand: number(errand.trips, 1),
      peer: number(peer.trips, 1),
      target: "6",
      met: Math.round(errand.trips) <= 6,
    },
    {
      measure: `Median time of one turn alone, with ${NEARBY_MS} ms added to Redis`,
      errand: ms(errand.nearby),
      peer: ms(peer.nearby),
    },
  ];
}

export async function idle(options: Options): Promise<Row[]> {
  const rig = await startRig("Errand");
  await sleep(10_000);
  const monitor = await rig.redis.monitor();
  const counts = { sent: 0, inScripts: 0 };
  monitor.on("monitor", (_time, _args, source) => counts[source === "lua" ? "inScripts" : "sent"]++);
  const seconds = scaled(80, options);
  await sleep(1000 * seconds);
  monitor.disconnect();
  const [sent, inScripts] = [counts.sent / seconds, counts.inScripts / seconds];
  await rig.close();
  return [
    {
      measure: "Redis commands a second when idle",
      errand: `${number(sent, 2)} (${number((sent * SECONDS_IN_A_MONTH) / 1e6, 1)} million a month); ${number(inScripts)} more inside scripts`,
      target: "at most 2",
      met: sent <= 2,
    },
  ];
}
