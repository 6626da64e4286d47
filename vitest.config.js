import { resolve } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const built = (path) => resolve(process.env.ERRAND_TEST_DIST || "dist", path);

/** Threads that the source starts run the build, which `npm test` makes first. */
const builtThreads = {
  name: "built-threads",
  enforce: "pre",
  resolveId: (id, importer = "") =>
    /\/src\/knowledge\//.test(importer) && id.endsWith("/worker.js")
      ? resolve("test/support/built-worker.ts")
      : undefined,
};

/** Likewise the processes that read and query tables. */
const builtTables = {
  name: "built-tables",
  enforce: "pre",
  resolveId: (id, importer = "") =>
    /\/src\/tables\//.test(importer) && id.endsWith("/child.js")
      ? resolve("test/support/built-child.ts")
      : undefined,
};

/** So does the process that draws a chart. */
const builtCharts = {
  name: "built-charts",
  enforce: "pre",
  resolveId: (id) => (id.endsWith("/charts/apart.js") ? built("charts/apart.js") : undefined),
};

/** These spend long waiting for real time-outs. Started last, they would leave the cores idle. */
const WAITERS =
  /chaos|recovery|redis-(stalls|failures|replication)|e2e\/(policy|writes|loop)|discord\/connection/;

class WaitersFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return sorted.sort((a, b) => WAITERS.test(b.moduleId) - WAITERS.test(a.moduleId));
  }
}

/**
 * These start a browser, threads or many processes, or play a story many times over. They would take
 * `npm test` past three minutes, so `npm run test:slow` runs them, and so does CI.
 */
const SLOW = [
  "test/web/console/browser.test.ts",
  "test/agent/open-requests.test.ts",
  "test/cli/{audit,backup,chat,doctor,eval}.test.ts",
  "test/docs/guide.test.ts",
  "test/chaos/chaos.test.ts",
  "test/intents/simulation.test.ts",
  "test/e2e/{accounts,elicitation,private-leaks,reload,shop-report,storage-faults,tables,webhooks}.test.ts",
  "test/knowledge/{index,languages,uploads}.test.ts",
  "test/released/format-1.test.ts",
  "test/examples/shop.test.ts",
  "test/recovery/{boundaries,crash-loop,processes,redis-outage}.test.ts",
  "test/store/redis-{failover,failures,replication,stalls,start}.test.ts",
  "test/tools/mcp/{limit,servers}.test.ts",
  "test/e2e/{slack-catch-up,slack-home,slack-messages,discord-commands,discord-reading}.test.ts",
  "test/proxy/{bot,command}.test.ts",
  "test/store/backup.test.ts",
  "test/web/operator/{views,browser}.test.ts",
  "test/scripts/*.test.ts",
];

export default defineConfig(({ mode }) => ({
  plugins: [builtThreads, builtCharts, builtTables],
  test: {
    include: mode === "slow" ? SLOW : ["test/**/*.test.ts", "examples/**/*.test.ts"],
    exclude: mode === "slow" ? [] : ["**/node_modules/**", ...SLOW],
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
    maxWorkers: 4,
    sequence: { sequencer: WaitersFirst },
    execArgv: ["--max-semi-space-size=64"],
  },
}));
