import { median, megabytes, ms, number, type Options, type Row, scaled, times } from "../figures.js";
import { type Rig, startRig } from "../rig.js";

const IN_FLIGHT = 50;
/** `errand start` sets this for itself. A second peer gets it too, to show how much of the difference it makes. */
const HEAP_SETTING = "--heap-growing-percent=100";

/** The bots take turns, so that a change in the machine's load falls on all of them. */
export async function speed(options: Options): Promise<Row[]> {
  const rigs = [
    await startRig("Errand", { profile: options.profile }),
    await startRig("peer"),
    await startRig("floor"),
    await startRig("peer", { nodeFlags: [HEAP_SETTING] }),
  ];
  for (const rig of rigs) await rig.askMany(scaled(1000, options), IN_FLIGHT);

  const rounds = new Map(rigs.map((rig) => [rig, [] as Round[]]));
  for (let repeat = 0; repeat < options.repeats; repeat++) {
    for (const rig of repeat % 2 === 0 ? rigs : rigs.toReversed()) {
      rounds.get(rig)?.push(await round(rig, options));
    }
  }
  const peaks = await Promise.all(rigs.map(async (rig) => (await rig.usage()).peakBytes));
  for (const rig of rigs) await rig.close();

  const medians = (figure: keyof Round) =>
    [...rounds.values()].map((all) => median(all.map((each) => each[figure])));
  const [rates, alone] = [medians("perSecond"), medians("aloneMs")];
  const cells = (values: number[], format: (value: number) => string) => {
    const [errand, peer, floor] = values.map((value) => format(value));
    return { errand, peer, floor };
  };
  return [
    {
      measure: `Turns a second, ${IN_FLIGHT} in flight`,
      ...cells(rates, number),
      errand: `${number(rates[0])} (${times(rates[0] / rates[1])} the peer)`,
      target: "at least 2.5× the peer",
      met: rates[0] >= 2.5 * rates[1],
    },
    {
      measure: "Median time of one turn alone",
      ...cells(alone, ms),
      target: "below the peer's",
      met: alone[0] < alone[1],
    },
    {
      measure: "Peak memory",
      ...cells(peaks, megabytes),
      target: "below the peer's",
      met: peaks[0] < peaks[1],
    },
    {
      measure: "With Errand's heap setting for the peer too: peak memory, turns a second",
      errand: `${megabytes(peaks[0])}, ${number(rates[0])}`,
      peer: `${megabytes(peaks[3])}, ${number(rates[3])}`,
      target: "memory at most the peer's",
      met: peaks[0] <= peaks[3],
    },
    { measure: `The bot's CPU time for a turn, ${IN_FLIGHT} in flight`, ...cells(medians("cpuMs"), ms) },
    {
      measure: "Slack calls for a turn alone, look-ups included",
      ...cells(medians("slackCalls"), (calls) => number(calls, 1)),
    },
  ];
}

type Round = Awaited<ReturnType<typeof round>>;

async function round(rig: Rig, options: Options) {
  const count = scaled(1000, options);
  const before = await rig.usage();
  const start = performance.now();
  await rig.askMany(count, IN_FLIGHT);
  const perSecond = count / ((performance.now() - start) / 1000);
  await rig.settle();
  const cpuMs = ((await rig.usage()).cpuMs - before.cpuMs) / count;

  const callsBefore = rig.slack.calls();
  const alone = await rig.askMany(scaled(200, options), 1);
  await rig.settle();
  const slackCalls = (rig.slack.calls() - callsBefore) / alone.length;
  return { perSecond, cpuMs, slackCalls, aloneMs: median(alone.map((turn) => turn.ms)) };
}
