import { setTimeout as sleep } from "node:timers/promises";
import { ms, type Options, type Row, scaled } from "../figures.js";
import { startRig } from "../rig.js";
import type { Turn } from "../turn.js";

/** Ten answers are within the stream quota. Their first tokens come after 0 to 1.8 s. */
export async function firstText(): Promise<Row[]> {
  const rig = await startRig("Errand");
  const turns = await Promise.all(
    Array.from({ length: 10 }, (_, index) => rig.ask({ tool: "none", thinkMs: 200 * index, writeMs: 3000 })),
  );
  await rig.close();
  const slowest = Math.max(...turns.map(({ at }) => at.firstText - at.firstToken));
  const streamed = turns.filter((turn) => turn.streamed).length;
  return [
    {
      measure: `First streamed text after a first token at 0 to 1.8 s, slowest of ${turns.length}`,
      errand: `${ms(slowest)}; ${streamed} streamed`,
      target: "within 1 s",
      met: slowest <= 1000 && streamed === turns.length,
    },
  ];
}

export async function slowAnswers(options: Options): Promise<Row[]> {
  const rig = await startRig("Errand", { enforceRates: true });
  const asked: Promise<Turn>[] = [];
  for (const seat of Array.from({ length: scaled(100, options) }, rig.seat)) {
    asked.push(rig.ask({ thinkMs: 300, writeMs: 8000 }, seat));
    await sleep(600);
  }
  const turns = await Promise.all(asked);
  await rig.close();
  const slowest = Math.max(...turns.map(({ at }) => at.done - at.lastToken));
  const previewed = turns.filter(({ at }) => at.firstText < at.lastToken).length;
  return [
    {
      measure: `${turns.length} slow answers at 100 a minute, rate tiers enforced: final text after the model ends, slowest`,
      errand: `${ms(slowest)}; ${previewed} had a preview`,
      target: "within 5 s",
      met: slowest <= 5000,
    },
  ];
}
