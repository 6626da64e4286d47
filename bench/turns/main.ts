import { cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { number, type Options, type Row, table } from "./figures.js";
import { approvals } from "./rows/approvals.js";
import { bare } from "./rows/bare.js";
import { crowd } from "./rows/crowd.js";
import { idle, roundTrips } from "./rows/hosted-redis.js";
import { longConversation } from "./rows/long-conversation.js";
import { sizing } from "./rows/sizing.js";
import { speed } from "./rows/speed.js";
import { firstText, slowAnswers } from "./rows/streams.js";
import { takeOver } from "./rows/take-over.js";
import { calls, prefix } from "./rows/thrift.js";

const GROUPS: Record<string, (options: Options) => Promise<Row[]>> = {
  speed,
  "round-trips": roundTrips,
  idle,
  "take-over": takeOver,
  bare,
  calls,
  "first-text": firstText,
  slow: slowAnswers,
  prefix,
  long: longConversation,
  approvals,
  crowd,
  sizing,
};

const options = new Command("npm run bench --")
  .description("Runs Errand, a peer and a floor against loopback stand-ins, and prints a Markdown table.")
  .addOption(new Option("--rows <groups...>", "only these").choices(Object.keys(GROUPS)))
  .option("--scale <factor>", "multiplies the counts of turns, approvals and conversations", factor, 1)
  .option("--repeats <count>", "rounds of the speed rows", wholeNumber, 4)
  .option("--profile <folder>", "write a CPU profile of Errand in the speed rows", (folder) =>
    resolve(process.env.INIT_CWD ?? "", folder),
  )
  .parse()
  .opts<Options & { rows?: string[] }>();

// Exiting ends the bots and their Redis servers.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

const [load] = loadavg();
const rows: Row[] = [];
for (const name of options.rows ?? Object.keys(GROUPS)) {
  const start = performance.now();
  const measured = await GROUPS[name](options);
  rows.push(...measured);
  console.error(`${name}, ${number((performance.now() - start) / 1000)} s`);
  for (const { measure, errand } of measured) console.error(`  ${measure}: ${errand}`);
}

console.log(`\n${table(rows)}\n`);
console.log(
  `Node ${process.versions.node} on ${cpus().length} cores (${cpus()[0]?.model}), load ${number(load, 1)} at the start. ` +
    `Scale ${options.scale}; the run took ${number(performance.now() / 60_000, 1)} minutes.`,
);

function factor(typed: string) {
  if (!(Number(typed) >= 0.001 && Number(typed) <= 10)) {
    throw new InvalidArgumentError("Give a number from 0.001 to 10.");
  }
  return Number(typed);
}

function wholeNumber(typed: string) {
  if (!/^[1-9]\d?$/.test(typed)) throw new InvalidArgumentError("Give a whole number from 1 to 99.");
  return Number(typed);
}
