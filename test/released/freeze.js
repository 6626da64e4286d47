// node test/released/freeze.js CHECKOUT FOLDER
// Runs the built release in CHECKOUT on each store, stops it with work unfinished, and dumps it into FOLDER.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { createJiti } from "jiti";
import { commandOf, fail } from "../../scripts/prepare.js";
import { clockVariables, setClock } from "./clock.js";
import { startCrm } from "./crm.js";
import { dumpRedis, dumpSqlite } from "./dumps.js";
import { ALICE, BOB, CAROL, startStage, until, writeBotFolder, writeFiles } from "./stage.js";

/** Long past, so that anything that reads the real clock fails the test at once, and not some day. */
const START = "2020-03-02T09:00:00Z";

const [checkout, target] = process.argv.slice(2).map((path) => resolve(path));
if (!target) fail("Usage: node test/released/freeze.js CHECKOUT FOLDER");
const errand = await import(pathToFileURL(join(checkout, "dist", "index.js")));
const { startRedis } = await createJiti(import.meta.url, { fsCache: false }).import("../support/redis.ts");

await freeze("sqlite");
const redis = await startRedis();
await freeze("redis", redis.url).finally(redis.close);
execFileSync(process.execPath, [commandOf("@biomejs/biome", "biome"), "format", "--write", target]);

async function freeze(store, redisUrl) {
  setClock(START);
  const folder = mkdtempSync(join(tmpdir(), "errand-freeze-"));
  const crm = await startCrm("old");
  const messages = {};
  async function run(story, settings) {
    const stage = await startStage(errand, { folder, redisUrl, messages, settings });
    const result = await story(stage).finally(stage.stop);
    assert.deepEqual([stage.errors, stage.replies], [[], []]);
    return result;
  }
  try {
    writeBotFolder(folder, crm.url);
    await signIn(folder, redisUrl);
    await run(outgrowContext, { model: { contextTokens: 4096 } });
    const runs = await run(leaveWorkOpen);
    // The console is on only here, since its timelines would double the dump.
    const seen = await run(stopMidway, { http: { console: true } });

    const signInFile = "data/mcp/crm.json";
    const files = existsSync(join(folder, signInFile))
      ? { [signInFile]: readFileSync(join(folder, signInFile), "utf8") }
      : {};
    const outside = { stoppedAt: new Date(), crm: crm.origin, files, runs, ...seen, messages };
    writeFiles(join(target, store), {
      "outside.json": JSON.stringify(outside),
      ...(redisUrl
        ? { "keys.jsonl": await dumpRedis(redisUrl) }
        : { "errand.sql": dumpSqlite(join(folder, "data", "errand.db")) }),
    });
  } finally {
    crm.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function signIn(cwd, redisUrl) {
  const child = spawn(process.execPath, [join(checkout, "dist", "cli", "main.js"), "mcp", "login", "crm"], {
    cwd,
    env: { ...clockVariables(), REDIS_URL: redisUrl },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout)) {
    if (!line.includes("/authorize?")) continue;
    const { headers } = await fetch(line.trim(), { redirect: "manual" });
    child.stdin.end(`${headers.get("location")}\n`);
  }
  assert.deepEqual(await exited, [0, null]);
}

async function outgrowContext({ say, replies, requests }) {
  replies.push({ tool: "load_skill", args: { name: "returns" } });
  await say(ALICE, "summary", "We need a venue. ".repeat(200));
  await until("there is a summary", async () => {
    await say(ALICE, "summary", "Thanks");
    return JSON.stringify(requests.at(-1)).includes("Kew Gardens");
  });
}

async function leaveWorkOpen(stage) {
  const { say, press, replies } = stage;
  const ask = (channel, text, tool, args, options) => {
    replies.push({ tool, args });
    return say(ALICE, channel, text, options);
  };

  await ask("quorum", "Refund order 1", "refund", { order: 1 });
  await press(BOB, "quorum", "Approve");
  await ask("question", "Order a mug", "ask_user", { question: "Which colour?", options: ["Red", "Blue"] });
  await ask("typed", "Pay order 2", "pay", { order: 2 });
  await ask("reason", "Pay order 3", "pay", { order: 3 });
  await ask("expiry", "Refund order 4", "refund", { order: 4 });
  for (const channel of ["aside-unread", "aside-read"]) {
    await ask(channel, "Refund order 5", "refund", { order: 5 });
    await say(ALICE, channel, "It takes three days");
    await press(BOB, channel, "Approve");
  }
  replies.push({ tool: "ship", args: { order: 5 } });
  await press(CAROL, "aside-read", "Approve");

  stage.losesResults = true;
  await ask("unknown", "Ship order 6", "ship", { order: 6 });
  await press(ALICE, "unknown", "Approve");
  await ask("doubt", "Ship order 7", "ship", { order: 7 });
  await press(ALICE, "doubt", "Approve");
  await say(ALICE, "doubt", "stop");
  stage.losesResults = false;

  const step = (id, ...dependsOn) => ({ id, purpose: `${id} it`, tool: id, args: { order: 8 }, dependsOn });
  const steps = [step("check"), step("pay", "check"), step("ship", "pay")];
  await ask("plan", "Fulfil order 8", "plan", { title: "Fulfil order 8", steps });
  await ask("skill", "A mug came back", "load_skill", { name: "returns" });
  await ask("facts", "Remember when we close", "remember", { fact: "The shop closes at six." });
  const daily = { kind: "reminder", text: "Water the plants", cron: "0 12 * * *" };
  await ask("schedule", "Remind me daily", "schedule", daily);
  await press(CAROL, "schedule", "Approve");

  const text = "Steep sencha for one minute.";
  const attachments = [{ name: "tea.md", mimeType: "text/markdown", bytes: text.length, source: { text } }];
  await ask("document", "Keep this", "save_document", { attachment: "tea.md" }, { attachments });
  await press(CAROL, "document", "Approve");
  return stage.runs;
}

async function stopMidway(stage) {
  const { replies } = stage;
  replies.push({ tool: "pay", args: { order: 9 } });
  await stage.api("conversations/till/messages?wait=30", { person: "dana", text: "Pay order 9" });
  let transcript;
  await until("the web conversation is idle", async () => {
    transcript = await stage.api("conversations/till");
    return transcript.entries.at(-1).type === "idle";
  });
  const { records: audit } = await stage.api("operator/audit");

  stage.isRateLimited = true;
  replies.push("We open at nine.");
  await stage.send(ALICE, "unsent", "When do we open?");
  await until("the reply is put off", () => stage.refusedPosts > 0);
  stage.whileStopping = () => stage.send(ALICE, "unread", "run check order=10");
  return { audit, transcript };
}
