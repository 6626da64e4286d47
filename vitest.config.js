import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const built = (path) => resolve(process.env.ERRAND_TEST_DIST || "dist", path);

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // The examples import the built Errand by name, as its users do.
    alias: { "errand/testing": built("testing/index.js"), errand: built("index.js") },
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 15_000, interval: 10 } },
    // Most tests wait on sockets, so more workers than cores still pays.
    maxWorkers: 4,
  },
});
