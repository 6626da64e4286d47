import { channelIdOf } from "../../../src/agent/ids.js";
import { mean, median, ms, number, type Options, type Row, scaled, times } from "../figures.js";
import { type Rig, type Seat, startRig } from "../rig.js";

/** Two conversations in one process take their measured turns alternately, so warming up favours neither. */
export async function longConversation(options: Options): Promise<Row[]> {
  const rig = await startRig("Errand", { settings: { model: { contextTokens: 8192 } } });
  const window = scaled(100, options);
  const [young, old] = [window, 9 * window].map((from) => ({
    from,
    seat: rig.seat(),
    ms: [] as number[],
    bytes: [] as number[],
  }));
  for (const { from, seat } of [old, young]) for (let turn = 0; turn < from; turn++) await rig.ask({}, seat);
  for (let turn = 0; turn < window; turn++) {
    for (const each of [young, old]) {
      each.ms.push((await rig.ask({}, each.seat)).ms);
      each.bytes.push(await storedBytes(rig, each.seat));
    }
  }
  await rig.close();

  const span = ({ from }: typeof old) => `${number(from)} to ${number(from + window)}`;
  const row = (what: string, [late, early]: number[], format: (value: number) => string): Row => ({
    measure: `Turns ${span(old)} against ${span(young)}, 8k context: ${what}`,
    errand: `${format(late)} against ${format(early)} (${times(late / early)})`,
    target: "at most 1.2×",
    met: late <= 1.2 * early,
  });
  return [
    row("median time", [median(old.ms), median(young.ms)], ms),
    row("mean stored bytes", [mean(old.bytes), mean(young.bytes)], number),
  ];
}

/** The conversation's state and history, and its channel's memory. */
async function storedBytes({ redis, slack: { platform, workspace } }: Rig, { channel }: Seat) {
  const keys = await redis.keys(`*:${channelIdOf({ platform, workspace, channel, direct: false })}-*`);
  if (keys.length === 0) throw new Error("The conversation's keys were not found in Redis.");
  const sizes = await Promise.all(keys.map((key) => redis.memory("USAGE", key, "SAMPLES", 0)));
  return sizes.reduce((sum: number, size) => sum + (size ?? 0), 0);
}
