import { cp, readFile, symlink, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ROOT } from "../../scripts/prepare.js";

/** Set ERRAND_TEST_DIST to test another build than dist/. */
export const DIST = resolve(ROOT, process.env.ERRAND_TEST_DIST || "dist");

type Cut = [file: string, code: string, replacement?: string];

/** What to cut from a copy of the build to take a safeguard out. The product has no such switch. */
export const SAFEGUARDS = {
  fencing: [
    ["store/redis/scripts.js", "if revision ~= commit.expected then return 'stale' end"],
    ["agent/runtime/committer.js", "revision !== this.revision", "false"],
    ["store/redis/consumer.js", "failed.has(run.jobId)", "false"],
  ],
  deduplication: [
    ["store/redis/scripts.js", "if redis.call('EXISTS', mark) == 1 then return 'duplicate' end"],
  ],
  replication: [["agent/calls/call-tool.js", "!(await job.isReplicated())", "false"]],
  "printed-policies": [["agent/approvals/call-policy.js", "withPolicy(policies, current)", "[current]"]],
  "vote-times": [["agent/approvals/typed-votes.js", "(cameAfter(vote, interaction))", "(true)"]],
} satisfies Record<string, Cut[]>;
export type Safeguard = keyof typeof SAFEGUARDS;

/** Copies the build into the folder, where no rebuild can disturb it. Gives the path of its command. */
export async function copyBuild(folder: string, cuts: Cut[] = []) {
  await cp(DIST, join(folder, "dist"), { recursive: true, filter: (path) => !path.endsWith(".d.ts") });
  await cp(join(ROOT, "package.json"), join(folder, "package.json"));
  await symlink(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  for (const [file, code, replacement = ""] of cuts) {
    const path = join(folder, "dist", file);
    const pieces = (await readFile(path, "utf8")).split(code);
    if (pieces.length !== 2) {
      throw new Error(
        `The patch no longer applies: ${file} should hold "${code}" once. Update SAFEGUARDS in test/chaos/build.ts.`,
      );
    }
    await writeFile(path, pieces.join(replacement));
  }
  return join(folder, "dist", "cli", "main.js");
}
