// `npm run bench:search -- FOLDER` scores keyword search on a set in BEIR form, and hybrid search too if
// OPENAI_EMBEDDING_MODEL and its server are set in the environment.
// `npm run bench:search -- --scale [SIZE...]` times it on generated documents.
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [first, ...sizes] = process.argv.slice(2);

if (first === "--scale") {
  // A process for each size, so that each has its own peak memory.
  const script = fileURLToPath(new URL("search-scale.js", import.meta.url));
  for (const size of sizes.length > 0 ? sizes : ["5000", "50000"]) {
    execFileSync(process.execPath, [script, size], { stdio: "inherit" });
  }
} else {
  const { score } = await import("./search-quality.js");
  await score(resolve(process.env.INIT_CWD ?? "", first ?? ""));
}
