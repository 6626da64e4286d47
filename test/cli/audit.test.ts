import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { openBackend } from "../../src/app/open-backend.js";
import { createLog } from "../../src/config/log.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import { startSlack } from "../support/slack/index.js";
import { botFolder, errand, jsonLines } from "./command.js";

const TOOLS = `import { defineTool, z } from "errand";
  const tool = (name, effect) =>
    defineTool({ name, effect, description: name, schema: z.object({ n: z.number() }), execute: () => name + " ran" });
  export default [tool("lookup", "read"), tool("refund", "write"), tool("restock", "write")];`;

const until = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 90_000, interval: 10 });

/** `errand start` on Slack over HTTP, left running after calls in which each filter has something to drop. */
async function runBot(env: Record<string, string>) {
  const slack = await startSlack({ mode: "http" });
  const [alice, bob] = [slack.addPerson("Alice"), slack.addPerson("Bob")];
  const [support, ops] = [slack.addChannel("support"), slack.addChannel("ops")];
  const folder = botFolder({
    "tools/all.js": TOOLS,
    "errand.yaml": `tools: {"re*": {approval: {approvers: [${alice}, ${bob}]}}}`,
  });
  const bot = errand(folder, ["start"], { env: { ...env, ...slack.env, HOST: "127.0.0.1", PORT: "0" } });
  await until(() => expect(bot.output.stdout, bot.output.stderr).toContain('"msg":"ready"'));
  const { url } = jsonLines(bot.output.stdout).find(({ msg }) => msg === "listening");
  slack.deliverTo(new URL("slack/events", url).href);

  const calls = [
    [alice, support, "lookup"],
    [alice, support, "refund", bob, "Approve"],
    [alice, support, "refund", alice, "Approve"],
    [alice, ops, "refund", bob, "Approve"],
    [bob, support, "refund", bob, "Approve"],
    [alice, support, "restock", bob, "Approve"],
    [alice, support, "refund", bob, "Deny"],
  ];
  for (const [n, [person, channel, tool, voter, vote]] of calls.entries()) {
    const thread = await slack.mention(person, channel, `run ${tool} n=${n}`);
    await until(() => expect(slack.messages(thread)).not.toEqual([]));
    if (!voter) continue;
    await slack.click(voter, slack.messages(thread)[0], vote);
    await until(() =>
      expect(
        slack
          .messages(thread)
          .map(({ text }) => text)
          .join(),
      ).toMatch(/ ran|Denied/),
    );
  }
  return { slack, bot, bob, audit: (...args: string[]) => errand(folder, ["audit", ...args], { env }).ended };
}

describe.each(redisServerPath ? ["SQLite", "Redis"] : ["SQLite"])("beside a bot on %s", (store) => {
  let redis: Awaited<ReturnType<typeof startRedis>> | undefined;
  let running: Awaited<ReturnType<typeof runBot>>;
  beforeAll(async () => {
    if (store === "Redis") redis = await startRedis();
    running = await runBot(redis ? { REDIS_URL: redis.url } : {});
  });
  afterAll(() => Promise.all([running?.slack.close(), redis?.close()]));

  const signal = store === "Redis" ? "SIGHUP" : "SIGTERM";
  test(`audit prints a table and filtered JSON Lines, and ${signal} then ends the bot cleanly`, async () => {
    const { audit, bob, bot, slack } = running;
    const records = async (...args: string[]) => jsonLines((await audit("--json", ...args)).stdout);
    const numbers = async (...args: string[]) => (await records(...args)).map((record) => record.arguments.n);

    const [table, all] = await Promise.all([audit("--limit", "2"), records()]);
    expect(table).toMatchObject({ status: 0, stderr: "" });
    expect(table.stdout.replace(/\d{4}-\S+ \S+/g, "YYYY-MM-DD hh:mm:ss").split("\n")).toEqual([
      "ENDED (UTC)          TOOL     OUTCOME  REQUESTER  APPROVERS  CHANNEL   ARGUMENTS",
      "YYYY-MM-DD hh:mm:ss  restock  ok       Alice      Bob        #support  n: 5",
      "YYYY-MM-DD hh:mm:ss  refund   denied   Alice      -          #support  n: 6",
      "  └ Bob denied",
      "",
    ]);
    expect(all.map((record) => record.arguments.n)).toEqual([0, 1, 2, 3, 4, 5, 6]);

    expect(
      await Promise.all([
        numbers("--tool", "ref*", "--user", "@alice", "--approver", bob, "--channel", "#support"),
        numbers("--outcome", "denied", "--since", "1h"),
        numbers("--since", all[2].endedAt, "--until", all[4].endedAt),
      ]),
    ).toEqual([[1], [6], [2, 3]]);

    bot.child.kill(signal);
    expect(await bot.ended).toMatchObject({ status: 0, stderr: "" });
    expect(jsonLines(bot.output.stdout).find(({ msg }) => msg === "ready")).toMatchObject({ store });
    expect(slack.violations).toEqual([]);
  });
});

test.each([
  [[], "Run this in the bot's folder"],
  [["--since", "2026-02-30"], "--since must be a time ago"],
])("audit %j says what is wrong", async (args, fault) => {
  const result = await errand(botFolder(), ["audit", ...args]).ended;
  expect(result).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(fault) });
});

async function storeAudit(folder: string, records: object[]) {
  const log = createLog({ level: "silent", secrets: [] });
  const backend = await openBackend({ folder, redisUrl: undefined, user: "bot", log });
  await backend.store.commit({
    conversationId: `${"0".repeat(20)}-${"0".repeat(16)}`,
    expected: undefined,
    revision: "1",
    state: {},
    consumed: 0,
    onlyIfCaughtUp: false,
    dueAt: undefined,
    keepMs: 3_600_000,
    journals: [],
    audit: { records, keepMs: 3_600_000 },
    cards: { put: [], remove: [] },
  });
  await backend.close();
}

test("the table tells of votes, edits, grants and undos under their rows", async () => {
  const [ann, bob, cy] = ["Ann", "Bob", "Cy"].map((name) => ({ id: name.toLowerCase(), name }));
  const vote = (by: object, vote: string, version = 1, reason?: string) => ({ by, vote, version, reason });
  const grant = { id: "g1", by: [bob], until: "2026-03-01T10:00:00Z" };
  const records = [
    { outcome: "denied", votes: [vote(bob, "approve"), vote(cy, "deny", 1, "No\x1b[31m")] },
    { outcome: "expired", votes: [vote(bob, "approve")] },
    { outcome: "confirmed", approvers: [bob], votes: [vote(bob, "approve"), vote(cy, "ran")] },
    {
      approvers: [bob],
      grant,
      edits: [{ by: cy, version: 2, before: { amount: 69.8 } }],
      votes: [vote(bob, "approve"), vote(bob, "approve", 2), vote(bob, "allow", 3)],
    },
    { grant },
    { tool: "charge", undoes: "call-4" },
  ].map((own, index) => ({
    version: 1,
    callId: `call-${index}`,
    tool: "refund",
    arguments: { amount: 100 },
    requester: ann,
    channel: "C1",
    channelId: "c",
    approvers: [],
    outcome: "ok",
    endedAt: `2026-03-01T09:00:0${index}Z`,
    ...own,
  }));
  const folder = botFolder();
  await storeAudit(folder, records);
  const audit = async (...args: string[]) => (await errand(folder, ["audit", ...args]).ended).stdout;
  const notes = (table: string) => [...table.matchAll(/^ {2}└ (.*)$/gm)].map(([, note]) => note);

  const [all, undos, approved, json] = await Promise.all([
    audit(),
    audit("--tool", "charge"),
    audit("--approver", "bob", "--json"),
    audit("--json"),
  ]);
  expect(notes(all)).toEqual([
    'Bob approved; Cy denied: "No\\u001b[31m"',
    "Bob approved",
    "Bob approved; Cy said that it ran",
    "Bob approved; Cy edited amount from 69.8 to 100; Bob approved; asked again; Bob approved and allowed more",
    "gave grant g1, from Bob, until 2026-03-01 10:00:00",
    "under grant g1, from Bob, until 2026-03-01 10:00:00",
    "undone by charge of 2026-03-01 09:00:05",
    "undoes refund of 2026-03-01 09:00:04",
  ]);
  expect(notes(undos)).toEqual(["undoes refund of 2026-03-01 09:00:04"]);
  expect(jsonLines(approved).map(({ callId }) => callId)).toEqual(["call-2", "call-3"]);
  expect(jsonLines(json)).toEqual(records);
});
