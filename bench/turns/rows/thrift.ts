import { number, type Row } from "../figures.js";
import { type Rig, startRig } from "../rig.js";
import type { Script } from "../turn.js";

const WRITES = ["postMessage", "postEphemeral", "update", "startStream", "appendStream", "stopStream"].map(
  (method) => `chat.${method}`,
);
const PREFIX_TURNS = 30;

/** What one turn spends of the model and of Slack's limits. */
export async function calls(): Promise<Row[]> {
  const measured = [];
  for (const name of ["Errand", "peer", "floor"] as const) {
    const rig = await startRig(name);
    const plain = await spend(rig, { tool: "none" });
    const withTool = await spend(rig, {});
    const written = await spend(rig, { tool: "none", writeMs: 800 });
    await rig.close();
    measured.push({
      model: `${plain.model}, ${withTool.model}`,
      slack: `${withTool.slack}, ${written.slack}`,
    });
  }
  const [errand, peer, floor] = measured;
  const row = (measure: string, spent: "model" | "slack", target: string): Row => ({
    measure,
    errand: errand[spent],
    peer: peer[spent],
    floor: floor[spent],
    target,
    met: errand[spent] === target,
  });
  return [
    row("Model calls: a plain answer, one round of tools", "model", "1, 2"),
    row("Slack posts, edits and stream calls: an answer at once, in 0.8 s", "slack", "1, 1"),
  ];
}

async function spend(rig: Rig, script: Script) {
  const before = rig.slack.calls(...WRITES);
  const turn = await rig.ask(script);
  await rig.settle();
  return { model: turn.modelCalls, slack: rig.slack.calls(...WRITES) - before };
}

/** With the small context, the conversation is summarised on the way, which changes the prefix. */
export async function prefix(): Promise<Row[]> {
  const shares = [await repeatedShare(128_000), await repeatedShare(8192)];
  return [
    {
      measure: `Prompt bytes that repeat the last request's prefix, over ${PREFIX_TURNS} turns: 128k context, 8k`,
      errand: shares.map((share) => `${number(100 * share, 1)}%`).join(", "),
      target: "at least 85%",
      met: shares.every((share) => share >= 0.85),
    },
  ];
}

async function repeatedShare(contextTokens: number) {
  const rig = await startRig("Errand", { settings: { model: { contextTokens } } });
  let previous = Buffer.alloc(0);
  let repeated = 0;
  let total = 0;
  rig.onRequest = ({ body }) => {
    // In the order in which providers cache them.
    const prompt = Buffer.from(JSON.stringify([body.tools, body.messages]));
    const firstChange = prompt.findIndex((byte, index) => byte !== previous[index]);
    repeated += firstChange === -1 ? prompt.length : firstChange;
    total += prompt.length;
    previous = prompt;
  };
  const seat = rig.seat();
  for (let turn = 0; turn < PREFIX_TURNS; turn++) await rig.ask({}, seat);
  await rig.close();
  return repeated / total;
}
