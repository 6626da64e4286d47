import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { redisServerPath } from "../support/redis.js";
import { copyBuild, SAFEGUARDS } from "./build.js";
import { runChaos } from "./run.js";

async function emptyFolder() {
  const folder = await mkdtemp(join(tmpdir(), "errand-chaos-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

it.skipIf(!redisServerPath)("breaks no promise in a short run", { timeout: 180_000 }, async () => {
  const report = await runChaos({
    seed: 1,
    conversations: 24,
    folder: await emptyFolder(),
    patienceMs: 90_000,
  });
  expect(report.broken).toEqual([]);
  expect(report.problems).toEqual([]);
  expect(Object.entries(report.tally).filter(([, count]) => count === 0)).toEqual([["redeployments", 0]]);
  expect(report.unknownOutcomes).toBeGreaterThan(0);
});

describe("--without", () => {
  it.each(Object.entries(SAFEGUARDS))("%s still applies to the build", async (_name, cuts) => {
    const folder = await emptyFolder();
    await copyBuild(folder, cuts);
    for (const [file, code] of cuts) {
      expect(await readFile(join(folder, "dist", file), "utf8")).not.toContain(code);
    }
  });

  it("fails loudly when the code to cut is not there", async () => {
    await expect(copyBuild(await emptyFolder(), [["agent/ids.js", "no such code"]])).rejects.toThrow(
      "The patch no longer applies: agent/ids.js",
    );
  });
});
