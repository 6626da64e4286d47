import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const built = (path) => resolve(process.env.ERRAND_TEST_DIST || "dist", path);

/** Threads that the source starts run the build, which `npm test` makes first. */
const builtThreads = {
  name: "built-threads",
  enforce: "pre",
  resolveId: (id, importer = "") =>
    /\/src\/(readers|knowledge)\//.test(importer) && id.endsWith("/worker.js")
      ? resolve("test/support/built-worker.ts")
      : undefined,
};

export default defineConfig({
  plugins: [builtThreads],
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // The examples import the built Errand by name, as its users do.
    alias: { "errand/testing": built("testing/index.js"), errand: built("index.js") },
    setupFiles: ["test/support/setup.ts"],
    // Loading the SDKs afresh for each file would take longer than the tests do.
    isolate: false,
    // Generous, since a busy machine is slow to start processes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 15_000, interval: 25 } },
    // Most tests wait on sockets, so more workers than cores still pays.
    maxWorkers: 5,
    execArgv: ["--max-semi-space-size=64"],
  },
});
