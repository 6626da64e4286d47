import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // The examples import Errand by name, as its users do.
    alias: { "errand/testing": source("testing/index.ts"), errand: source("index.ts") },
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 15_000, interval: 10 } },
    // Most tests wait on sockets, so more workers than cores still pays.
    maxWorkers: 4,
  },
});
