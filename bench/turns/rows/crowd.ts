import { megabytes, ms, number, type Options, type Row, scaled } from "../figures.js";
import { startRig } from "../rig.js";

/** Every mention is sent in the same instant, and each of a turn's two model calls takes 5 s. */
export async function crowd(options: Options): Promise<Row[]> {
  const count = scaled(2000, options);
  const rig = await startRig("Errand", { settings: { model: { concurrency: count } } });
  const turns = await rig.askMany(count, count, { thinkMs: 5000 });
  await rig.settle();
  const { peakBytes } = await rig.usage();
  const { missedAcks, slowestAckMs, unacknowledged } = rig.slack.events;
  const takeOvers = (await rig.log()).match(/"work interrupted"/g)?.length ?? 0;
  await rig.close();
  const lastMs = Math.max(...turns.map((turn) => turn.ms));
  return [
    {
      measure: `${number(count)} conversations at once, 5 s for each model call`,
      errand:
        `all answered in ${number(lastMs / 1000, 1)} s; slowest acknowledgement ${ms(slowestAckMs)}, ` +
        `${number(missedAcks)} missed; ${number(takeOvers)} false take-overs; ${megabytes(peakBytes)}`,
      target: "all answered; every event acknowledged within 3 s; no take-over",
      met: missedAcks + unacknowledged + takeOvers === 0 && slowestAckMs <= 3000,
    },
  ];
}
