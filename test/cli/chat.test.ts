import { join } from "node:path";
import { expect, test } from "vitest";
import { openBackend } from "../../src/app/open-backend.js";
import { createLog } from "../../src/config/log.js";
import { startOpenAI } from "../support/openai/index.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import { botFolder, copyOfShop, errand } from "./command.js";

test("the tour needs no model, and its card outlives a restart", async () => {
  const shop = copyOfShop();
  const first = await errand(shop, ["chat"], { input: "1\n2\nquit\n" }).ended;
  expect(first).toMatchObject({ status: 0, stderr: "" });
  expect(first.stdout).toMatch(/^No model is set.*Order 4521: delivered.*Refund .*Amount: 30/s);
  expect(first.stdout).not.toContain("Refunded");

  // This waits for the index. A search in chat waits only briefly, which a busy machine can outlast.
  expect(await errand(shop, ["search", "refund"]).ended).toMatchObject({ status: 0 });
  const second = await errand(shop, ["chat"], { input: "4\n5\n1\n" }).ended;
  expect(second).toMatchObject({ status: 0, stderr: "" });
  expect(second.stdout).toMatch(
    /Amount: 30.*Approved by.*Refunded \$30\.00.*refund-policy\.md.*Total \$80\.00, refunded \$30\.00/s,
  );
});

test("piped lines carry a model's write through approval", async ({ onTestFinished }) => {
  const ai = await startOpenAI();
  onTestFinished(() => ai.close());
  ai.respond = ({ messages }) =>
    messages.at(-1).role === "tool"
      ? `I was told: ${messages.at(-1).text}`
      : { calls: [{ name: "refund", args: { order: 4521, amount: 12.5 } }] };

  const input = "refund order 4521\r\napprove";
  const chat = await errand(copyOfShop(), ["chat"], { input, env: ai.env }).ended;
  expect(chat).toMatchObject({ status: 0, stderr: "" });
  expect(chat.stdout).toMatch(/^Refund .*Amount: 12\.5.*I was told: .*Refunded \$12\.50/s);
  expect(ai.requests).toHaveLength(2);
  expect(ai.violations).toEqual([]);
});

test("a card is edited field by field, approved, and undone by number", async () => {
  const tool = (name: string) => `
  ${name}:
    description: ${name} an order.
    parameters: { order: {}, amount: {} }
    command: [${JSON.stringify(process.execPath)}, -p, "process.argv.slice(1).join(' ')", ${name}, "{order}", "{amount}"]`;
  const yaml = `tools:${tool("charge")}\n    approval: never${tool("refund")}
    title: Refund {amount}
    undo: { tool: charge, args: { order: "{order}", amount: "{amount}" } }`;
  const input = "run refund order=A1 amount=80\n4\n\n30\n1\n5\n";
  const chat = await errand(botFolder({ "errand.yaml": yaml }), ["chat"], { input }).ended;
  expect(chat).toMatchObject({ status: 0, stderr: "" });
  expect(chat.stdout).toMatch(/Amount \[80\]:.*Refund 30.*refund A1 30.*charge A1 30/s);
  expect(chat.stdout).toMatch(/Done\..*5\. Undo.*Undone/s);
  expect(chat.stdout.match(/Amount: 30/g)).toHaveLength(1);
});

test.each(["chat", "start"])("a wrong setting stops %s with its file, key and fix", async (command) => {
  const folder = botFolder({ "errand.yaml": "tools:\n  remember:\n    effect: reed\n" });
  const { status, stdout, stderr } = await errand(folder, [command]).ended;
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toContain(`${join(folder, "errand.yaml")}:3: tools.remember.effect `);
  expect(stderr).toMatch(/^.*read.*write.*\n$/);
});

test.each([
  [
    { ".env": "DB_URL=postgres://bot:hunter2@db/shop", "tools/a.js": "throw new Error(process.env.DB_URL);" },
    /^.*failed to load \(postgres:\/\/bot:\[secret\]@db\/shop\).*\n$/,
  ],
  [{ data: "" }, /^Cannot write to .*data .*Make it a folder.*\n$/],
])("a failed start prints one line, with no secret: %#", async (files, message) => {
  const { status, stderr } = await errand(botFolder(files), ["chat"]).ended;
  expect(status).toBe(1);
  expect(stderr).toMatch(message);
});

test("the console needs no setting, and prints where it is and its token", async () => {
  const { output } = errand(copyOfShop(), ["console"], { env: { PORT: "0", HOST: "0.0.0.0" } });
  await expect.poll(() => output.stdout + output.stderr, { timeout: 60_000 }).toContain("Ctrl-C");
  const [, url, token] =
    /^Open (http:\/\/127\.0\.0\.1:\d+\/) and sign in with (\w+)/.exec(output.stdout) ?? [];
  const health = new URL("api/operator/health", url);
  expect((await fetch(url)).status).toBe(200);
  expect((await fetch(health)).status).toBe(401);
  expect((await fetch(health, { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
});

test.skipIf(!redisServerPath)("on Redis, the console has the bot's shelves", async ({ onTestFinished }) => {
  const [folder, redis] = [botFolder(), await startRedis()];
  onTestFinished(() => redis.close());
  const log = createLog({ level: "silent", secrets: [] });
  const backend = await openBackend({ folder, redisUrl: redis.url, user: "bot", log, readOnly: true });
  await backend.store.shelf("documents").put("kettle.md", { base64: btoa("Descale the kettle weekly.") });
  await backend.close();

  const env = { PORT: "0", REDIS_URL: redis.url, LOG_LEVEL: "silent" };
  const { output } = errand(folder, ["console"], { env });
  await expect.poll(() => output.stdout + output.stderr, { timeout: 60_000 }).toContain("Ctrl-C");
  const [, url, token] = /^Open (\S+) and sign in with (\w+)/.exec(output.stdout) ?? [];
  const headers = { authorization: `Bearer ${token}` };
  const health = async () => (await fetch(`${url}api/operator/health`, { headers })).json();
  await expect.poll(health).toMatchObject({ documents: { count: 1 } });
});
