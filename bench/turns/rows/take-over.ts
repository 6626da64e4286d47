import { setTimeout as sleep } from "node:timers/promises";
import { median, number, type Options, type Row, scaled } from "../figures.js";
import { startRig } from "../rig.js";

/** A replica is killed while the model thinks, at varying points between the renewals of its lock. */
export async function takeOver(options: Options): Promise<Row[]> {
  const rig = await startRig("Errand");
  const modelAsked = () => new Promise((resolve) => (rig.onRequest = resolve));
  const times: number[] = [];
  while (times.length < scaled(8, options)) {
    const script = { tool: "none", thinkMs: 20_000 } as const;
    const asked = modelAsked();
    const turn = rig.ask(script);
    await asked;
    const victim = await rig.addReplica();
    Object.assign(script, { thinkMs: 0 });
    await sleep(1000 + 1000 * Math.random());

    const resumed = modelAsked();
    const killedAt = performance.now();
    await victim.kill();
    await resumed;
    times.push((performance.now() - killedAt) / 1000);
    await turn;
  }
  await rig.close();
  const slowest = Math.max(...times);
  return [
    {
      measure: `From \`kill -9\` until another replica resumes: median, slowest of ${times.length}`,
      errand: `${number(median(times), 1)} s, ${number(slowest, 1)} s`,
      target: "within 4 s",
      met: slowest <= 4,
    },
  ];
}
