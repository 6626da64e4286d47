import { setImmediate as nextTick } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stageModels } from "../support/models.js";
import type { Answer, Asked } from "../support/openai/index.js";
import { redisServerPath, startRedis, type TestRedis } from "../support/redis.js";
import { gate } from "../support/tools.js";

const STORES = redisServerPath ? ["sqlite", "redis"] : ["sqlite"];
/** Only the reply costs: a cent for every ten tokens, so 1.00 for a whole one. */
const BY_THE_REPLY = "model: {maxOutputTokens: 1000, prices: {input: 0, output: 1000}}";

const costing = (output: number) => ({ text: "Done.", usage: { input: 10, output } });
const limitOf = ({ body }: Asked) => body.max_tokens ?? body.max_output_tokens;
/** The asker's own figure under a heading of `usage`. */
const figure = (usage: string, heading: "Tokens" | "Cost") =>
  Number(new RegExp(`${heading}.*?You: ([\\d,.]+)`, "s").exec(usage)?.[1]?.replaceAll(",", ""));

let redis: TestRedis | undefined;
beforeAll(async () => {
  if (redisServerPath) redis = await startRedis();
});
afterAll(() => redis?.close());

describe.each(STORES)("on %s", (store) => {
  const stage = (yaml: string) => stageModels(yaml, { redisUrl: store === "redis" ? redis?.url : undefined });

  it("reserves the longest reply, and settles to what was used", async () => {
    const { main, room, say } = await stage(`${BY_THE_REPLY}\nbudgets: {costPerDay: {user: 5}}`);
    const reply = gate<Answer>();
    main.respond = () => reply.opened;
    const answered = say("hello");
    await expect.poll(() => main.requests.map(limitOf), { interval: 5 }).toEqual([1000]);
    // It resolves only when the whole bot is quiet.
    const reported = say("usage");
    await expect.poll(() => room.messages.all, { interval: 5 }).toHaveLength(1);
    const during = room.messages.all[0]?.text ?? "";
    expect(during).toMatch(/You: 1.00 of 5.00\n.*This channel: 1.00\n/);
    expect(figure(during, "Tokens")).toBeLessThan(8000);
    reply.open(costing(250));
    await Promise.all([answered, reported]);
    expect(await say("usage")).toMatch(/You: 260 of 2,000,000.*You: 0.25 of 5.00/s);
  });

  it.each([
    ["user", "Your", { channel: "ops" }, { by: "Bob" }],
    ["channel", "This channel's", { by: "Bob" }, { channel: "ops" }],
    ["total", "The team's", { by: "Bob", channel: "ops" }, undefined],
  ])("shortens replies and then stops at the %s budget", async (name, whose, within, outside) => {
    const { main, say } = await stage(`${BY_THE_REPLY}\nbudgets: {costPerDay: {${name}: 1.5}}`);
    main.respond = (asked) => costing(limitOf(asked) ?? 0);
    await say("hello");
    await say("hello", within);
    expect(await say("hello", within)).toContain(
      `${whose} daily budget of 1.50 (\`budgets.costPerDay.${name}\`)`,
    );
    expect(main.requests.map(limitOf)).toEqual([1000, 500]);
    if (outside) expect(await say("hello", outside)).toBe("Done.");
  });

  it("keeps requests in flight within the budget together", async () => {
    const { main, room, say } = await stage(`${BY_THE_REPLY}\nbudgets: {costPerDay: {total: 3}}`);
    const reply = gate<Answer>();
    main.respond = () => reply.opened;
    const answers = Promise.all(Array.from({ length: 6 }, () => say("hello")));
    const refused = () => room.messages.all.filter(({ text }) => text.includes("daily budget")).length;
    await expect.poll(() => [main.requests.length, refused()], { interval: 5 }).toEqual([3, 3]);
    reply.open(costing(100));
    await answers;
    expect(await say("usage")).toContain("Everyone: 0.30 of 3.00");
  });
});

it("charges each model at its own prices, nothing for a refusal, and lets a free model go on", async () => {
  const { main, spare, say } = await stageModels(`
model: {prices: {input: 1000, output: 0}, fallback: spare}
models: {spare: {SPARE, prices: {input: 0, output: 1000}, maxOutputTokens: 500}, third: {THIRD, prices: {input: 0, output: 0}}}
channels: {hr: {model: third}}
budgets: {costPerDay: {user: 20}}`);
  main.respond = () => ({ status: 503, error: { message: "Down" } });
  spare.respond = () => costing(21_000);
  await say("hello");
  expect(await say("usage")).toContain("You: 21.00 of 20.00");
  expect(await say("hello")).toContain("daily budget");
  expect(await say("hello", { channel: "hr" })).toBe("From third.");
});

it("shows no cost without prices, and reserves 16,000 tokens by default", async () => {
  const { main, say } = await stageModels("");
  await say("hello");
  expect(main.requests.map(limitOf)).toEqual([16_000]);
  expect(await say("usage")).not.toContain("Cost");
});

const WORDS = "on and on ".repeat(10);
const delta = (fields: object) => ({ choices: [{ index: 0, delta: fields }] });
const event = (type: string) => ({ type: `response.${type}.delta`, output_index: 0, delta: WORDS });
const ENDLESS = {
  chat: {
    text: delta({ content: WORDS }),
    reasoning: delta({ reasoning_content: WORDS }),
    "<think> block": delta({ content: `<think>${WORDS}` }),
    call: delta({ tool_calls: [{ index: 0, id: "a", function: { name: "calculate", arguments: WORDS } }] }),
  },
  responses: {
    text: event("output_text"),
    reasoning: event("reasoning_text"),
    call: event("function_call_arguments"),
  },
};

describe.each(["chat", "responses"] as const)("on %s", (api) => {
  it("prices cached input apart", async () => {
    const { main, say } = await stageModels("model: {prices: {input: 10, cachedInput: 1, output: 100}}", {
      api,
    });
    main.respond = () => ({ text: "Done.", usage: { input: 120_000, cached: 100_000, output: 4000 } });
    await say("hello");
    expect(await say("usage")).toMatch(/You: 124,000 of.*You: 0.70\n/s);
  });

  it.each(Object.entries(ENDLESS[api]))(
    "cuts an endless %s, and charges its reservation",
    async (_, chunk) => {
      const { main, say } = await stageModels(BY_THE_REPLY, { api });
      async function* chunks() {
        // A hundred times the reservation, so that a fault fails the test and does not hang it.
        for (let sent = 0; sent < 5000; sent++) yield await nextTick(chunk);
      }
      main.respond = () => ({ chunks: chunks(), end: "stall" });
      const answer = await say("hello");
      expect(answer).toMatch(/cut short/);
      expect(answer.length).toBeLessThan(5200);
      await expect
        .poll(() => main.requests.map(({ signal }) => signal.aborted), { interval: 5 })
        .toEqual([true]);
      const usage = await say("usage");
      expect(figure(usage, "Cost")).toBe(1);
      expect(figure(usage, "Tokens")).toBeLessThan(8000);
    },
  );
});
