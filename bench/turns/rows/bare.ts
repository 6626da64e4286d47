import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/prepare.js";
import { number, type Row } from "../figures.js";
import { startRig } from "../rig.js";

/** What this row gives for version 0.1.0, built apart and named by ERRAND_TEST_DIST. */
const RELEASED_PROMPT_BYTES = 5364;

/** All that a bot on Slack's Socket Mode, with a model and Redis, has a use for. */
const NEEDED = [
  ...[
    "@slack/socket-mode",
    "@slack/types",
    "@slack/web-api",
    "openai",
    "undici",
    "eventsource-parser",
    "bullmq",
    "ioredis",
  ],
  ...[
    "commander",
    "dotenv",
    "yaml",
    "jsonc-parser",
    "zod",
    "fastest-levenshtein",
    "chardet",
    "encoding-sniffer",
  ],
  ...["markdown-it", "string-width", "croner", "hono", "lru-cache", "p-queue", "pino"],
];

/** A bot with nothing of the operator's. */
export async function bare(): Promise<Row[]> {
  const rig = await startRig("Errand", { withoutTools: true });
  const monitor = await rig.redis.monitor();
  let commands = 0;
  // By its conversation's shard or its counters, which leaves out the queue's and the sweep's.
  monitor.on("monitor", (_time, args, source) => {
    if (source !== "lua" && /:(state|journal):|\{count\}/.test(args.join(" "))) commands++;
  });
  let promptBytes = 0;
  rig.onRequest = ({ body }) => {
    promptBytes = Buffer.byteLength(JSON.stringify([body.tools, body.messages]));
  };
  await rig.ask({ tool: "none" });
  await rig.settle();
  monitor.disconnect();
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const unneeded = (await rig.libraries()).filter((name) => name in dependencies && !NEEDED.includes(name));
  await rig.close();
  return [
    {
      measure: "Bytes of a short request's prompt, with no tools of the operator's",
      errand: number(promptBytes),
      target: `at most 0.1.0's ${number(RELEASED_PROMPT_BYTES)}`,
      met: promptBytes <= RELEASED_PROMPT_BYTES,
    },
    { measure: "Store calls for its turn", errand: number(commands) },
    {
      measure: "Libraries that it has loaded for features that are not configured",
      errand: unneeded.join(", ") || "none",
      target: "none",
      met: unneeded.length === 0,
    },
  ];
}
