import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { SAFEGUARDS } from "./build.js";
import { BREACHES } from "./checker.js";
import { type Report, runChaos } from "./run.js";

const PATIENCE_MS = 90_000;

const { seed, conversations, without } = new Command("npm run chaos --")
  .description("Runs three real replicas through faults on loopback, and checks what was seen from outside.")
  .option("--seed <number>", "chooses the conversations and the faults", wholeNumber, 1)
  .option("--conversations <count>", "how many", wholeNumber, 1000)
  .addOption(
    new Option("--without <safeguard>", "cut this from a copy of the build, to see the run fail").choices(
      Object.keys(SAFEGUARDS),
    ),
  )
  .parse()
  .opts();

// Exiting ends the replicas and Redis, a frozen one too.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

console.log(
  `${conversations} conversations, 3 replicas, seed ${seed}${without ? `, without ${without}` : ""}`,
);
const folder = await mkdtemp(join(tmpdir(), "errand-chaos-"));
const report = await runChaos({ seed, conversations, without, folder, patienceMs: PATIENCE_MS });
print(report);

if (report.broken.length + report.problems.length === 0) {
  await rm(folder, { recursive: true, force: true });
  console.log("\nPASSED");
} else {
  await writeFile(join(folder, "report.json"), JSON.stringify(report, null, 2));
  console.log(`\nFAILED. The broken conversations and the replicas' logs are in ${folder}`);
  process.exitCode = 1;
}

function print(report: Report) {
  const { seconds, tally, writes, unknownOutcomes, changedPolicies, resumptions, broken, problems } = report;
  const slowest = ({ count, slowestMs }) =>
    count > 0 ? `${(slowestMs / 1000).toFixed(1)} s, of ${count} model calls cut off` : "none cut off";
  section("Injected", tally);
  section("Seen", {
    seconds,
    writes,
    "cards of unknown outcome": unknownOutcomes,
    "cards under two policies": changedPolicies,
  });
  section("Slowest resumption after a kill", {
    "with no other fault": slowest(resumptions.alone),
    "during a freeze or outage": slowest(resumptions.duringStall),
  });
  section("Lost in a failover, having been acknowledged while the replica lagged", report.failoverLosses);
  const counts = BREACHES.map((name) => [
    name,
    broken.filter(({ breaches }) => breaches.includes(name)).length,
  ]);
  section("Conversations with a broken promise", Object.fromEntries(counts));
  for (const problem of new Set(problems)) console.log(`\nProblem: ${problem}`);
}

function section(title: string, rows: object) {
  console.log(`\n${title}`);
  for (const [name, value] of Object.entries(rows)) console.log(`  ${name.padEnd(32)}${value}`);
}

function wholeNumber(typed: string) {
  if (!/^[1-9]\d{0,8}$/.test(typed)) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(typed);
}
