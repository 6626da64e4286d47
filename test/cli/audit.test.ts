import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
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
