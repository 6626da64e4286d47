import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { call, lastText, STORES, stage, until } from "../support/scene.js";
import { gate, refundTool } from "../support/tools.js";

type Scene = Awaited<ReturnType<typeof stage>>;

/** Saves the files, and gives the log's line about them. */
async function save({ folder, logs }: Scene, files: Record<string, string | null>) {
  const reloads = () => logs.filter(({ msg }) => /^settings (not )?reloaded/.test(String(msg)));
  const before = reloads().length;
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await (content === null ? rm(join(folder, path)) : writeFile(join(folder, path), content));
  }
  await until(() => expect(reloads().length).toBeGreaterThan(before));
  return reloads().at(-1);
}

const toolFile = (name: string, body: string) => `import { defineTool, z } from "errand";
let runs = 0;
export default defineTool({ name: "${name}", description: "A tool.", effect: "read", schema: z.object({}), execute: () => ${body} });`;

const skillFile = (description: string) => `---\nname: notes\ndescription: ${description}\n---\nWrite notes.`;

/** A server with one tool, which says which process it is. With `hold`, it answers once that file is there. */
const SERVER = `import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
const tools = [{ name: "pid", inputSchema: { type: "object", properties: { hold: { type: "string" } } }, annotations: { readOnlyHint: true } }];
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const send = (body) => console.log(JSON.stringify({ jsonrpc: "2.0", ...body }));
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "pid", version: "1" } },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: "process " + process.pid }] },
  };
  const hold = params?.arguments?.hold;
  if (hold) send({ method: "notifications/progress", params: { progressToken: params._meta.progressToken, progress: 1, message: "held" } });
  while (hold && !existsSync(hold)) await sleep(20);
  if (id !== undefined) send({ id, ...(results[method] ? { result: results[method] } : { error: { code: -32601, message: "no" } }) });
});`;

const mcpJson = (servers: Record<string, string>) =>
  JSON.stringify({
    mcpServers: Object.fromEntries(
      Object.entries(servers).map(([name, mark]) => [
        name,
        { command: process.execPath, args: ["server.mjs", mark] },
      ]),
    ),
  });

async function run(scene: Scene, command: string) {
  const thread = await scene.chat.mention(scene.alice, scene.support, `run ${command}`);
  return (await scene.see(thread, /returned|did not run/)).text;
}

it("applies saved settings, tools and skills, and changes nothing for a mistake", async () => {
  const scene = await stage({
    reloads: true,
    yaml: "instructions: Be terse.",
    files: { "tools/count.ts": toolFile("count", "++runs") },
  });
  const prompt = async () => {
    scene.script("Hello.");
    await scene.see(await scene.chat.mention(scene.alice, scene.support, "hi"), "Hello.");
    return JSON.stringify(scene.ai.requests.at(-1));
  };
  expect(await run(scene, "count")).toContain("1");

  const first = await save(scene, {
    "errand.yaml": "instructions: Be jolly.",
    "skills/notes/SKILL.md": skillFile("For minutes."),
  });
  expect(first).toMatchObject({ msg: "settings reloaded" });
  expect(await prompt()).toMatch(/Be jolly\.[\s\S]*For minutes\.|For minutes\.[\s\S]*Be jolly\./);
  // Its file was not loaded again.
  expect(await run(scene, "count")).toContain("2");

  const mistakes: [Record<string, string | null>, string][] = [
    [{ "errand.yaml": "instructons: Be rude." }, "Did you mean instructions?"],
    [{ "errand.yaml": "" }, "errand.yaml is empty or gone"],
    [
      { "errand.yaml": "instructions: Be rude.", "tools/plan.ts": toolFile("plan", "1") },
      "name of a built-in tool",
    ],
    [{ "tools/plan.ts": null, "skills/notes/SKILL.md": "" }, "SKILL.md"],
  ];
  for (const [files, problem] of mistakes) {
    expect(await save(scene, files)).toMatchObject({
      version: first?.version,
      problem: expect.stringContaining(problem),
    });
  }
  expect(await prompt()).toContain("Be jolly.");

  await save(scene, {
    "skills/notes/SKILL.md": skillFile("For minutes."),
    "tools/count.ts": toolFile("count", '"anew"'),
  });
  expect(await prompt()).toContain("Be rude.");
  expect(await run(scene, "count")).toContain("anew");
});

it("keeps unchanged MCP servers up, and closes a changed one only after its call", async () => {
  const scene = await stage({ reloads: true, files: { "server.mjs": SERVER } });
  const pidOf = async (server: string) =>
    Number(/process (\d+)/.exec(await run(scene, `${server}__pid`))?.[1]);
  await save(scene, { "mcp.json": mcpJson({ kept: "1", changed: "1" }) });
  const [kept, changed] = [await pidOf("kept"), await pidOf("changed")];
  const held = await scene.chat.mention(scene.bob, scene.support, "run changed__pid hold=go");
  await scene.see(held, "held");

  await save(scene, { "mcp.json": mcpJson({ kept: "1", changed: "2" }) });
  expect(await pidOf("kept")).toBe(kept);
  expect(await pidOf("changed")).toBeGreaterThan(0);
  expect(await pidOf("changed")).not.toBe(changed);
  await writeFile(join(scene.folder, "go"), "");
  await scene.see(held, `process ${changed}`);
  await until(() => expect(() => process.kill(changed, 0)).toThrow("ESRCH"));
});

it("serves the API once it is switched on", async () => {
  const token = "0123456789abcdef0123456789abcdef";
  const scene = await stage({ reloads: true, env: { PORT: "0", ERRAND_API_TOKEN: token } });
  const url = scene.logs.find(({ msg }) => msg === "listening")?.url;
  const health = () => fetch(`${url}api/operator/health`, { headers: { authorization: `Bearer ${token}` } });
  expect((await health()).status).toBe(404);
  await save(scene, { "errand.yaml": "http: {console: true}" });
  expect(await (await health()).json()).toMatchObject({
    ready: true,
    adapters: [{ platform: "slack" }, { platform: "web" }],
  });
});

it.each(STORES)("loses no request, click or started write in reloads under load, on %s", async (store) => {
  const end = gate();
  const refund = refundTool({ execute: async ({ order }) => (order === 0 ? end.opened : undefined) });
  const yaml = (round: number) => `instructions: Round ${round}.\nbudgets: {messagesPerMinute: 10000}`;
  const scene = await stage({ reloads: true, store, platform: "discord", yaml: yaml(0), tools: [refund] });
  scene.ai.respond = (asked) =>
    asked.messages.at(-1)?.role === "tool"
      ? "Refunded."
      : call("refund", { order: Number(/order (\d+)\n<\/message>/.exec(lastText(asked))?.[1]) });
  const ask = async (order: number) => {
    const thread = await scene.chat.mention(scene.alice, scene.support, `refund order ${order}`);
    expect(await scene.chat.click(scene.alice, await scene.card(thread), "Approve")).toBe(true);
    await scene.see(thread, "Refunded.");
  };
  const slow = ask(0);
  await until(() => expect(refund.runs).toHaveLength(1));

  let orders = 1;
  let isOver = false;
  const people = Array.from({ length: 4 }, async () => {
    while (!isOver) await ask(orders++);
  });
  for (const round of [1, 2, 3]) await save(scene, { "errand.yaml": yaml(round) });
  isOver = true;
  end.open();
  await Promise.all([slow, ...people]);
  expect(refund.runs.map(({ order }) => order).sort((a, b) => Number(a) - Number(b))).toEqual([
    ...Array(orders).keys(),
  ]);
});

it("does not run a queued write whose tool has been switched off", async () => {
  const end = gate();
  const refund = refundTool({ execute: () => end.opened });
  const yaml = (refund: string) => `limits: {toolConcurrency: 1}\ntools: {refund: {${refund}}}`;
  const scene = await stage({ reloads: true, yaml: yaml("approval: never"), tools: [refund] });
  await scene.chat.mention(scene.alice, scene.support, "run refund order=1");
  await until(() => expect(refund.runs).toHaveLength(1));
  const queued = await scene.chat.mention(scene.bob, scene.support, "run refund order=2");
  await scene.see(queued, "in the queue");
  await save(scene, { "errand.yaml": yaml("enabled: false") });
  end.open();
  await scene.see(queued, "not available");
  expect(refund.runs).toHaveLength(1);
});
