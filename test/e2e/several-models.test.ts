import { describe, expect, it, onTestFinished, vi } from "vitest";
import { stageModels } from "../support/models.js";
import type { Answer, Asked } from "../support/openai/index.js";

const FALLBACK = "model: {fallback: spare}\nmodels: {spare: {SPARE}}";
const OWN = "channels: {hr: {model: spare}}";
const HR = { channel: "hr" };

const refusal = (status: number, message: string, code?: string) => ({ status, error: { message, code } });
const NO_QUOTA = refusal(429, "Pay up.", "insufficient_quota");
const isSummary = ({ system }: Asked) => system.startsWith("Summarise");

describe("fallback", () => {
  it.each<[string, Answer | undefined]>([
    ["is unreachable", undefined],
    ["fails", refusal(503, "Down")],
    ["has spent its quota", NO_QUOTA],
    ["is rate-limited", refusal(429, "Slow down")],
    ["cuts its stream", { text: "Half an ans", end: "cut" }],
  ])("answers when the model %s", async (_, failure) => {
    const { main, say, asked } = await stageModels(FALLBACK);
    if (failure) main.respond = () => failure;
    else await main.close();
    expect(await say("hello")).toBe("From spare.");
    expect(asked()).toEqual([failure ? 1 : 0, 1, 0]);
  });

  it("is asked first until the model has cooled down, as status shows", async () => {
    const { main, say, asked } = await stageModels(FALLBACK);
    main.respond = () => (main.requests.length === 1 ? NO_QUOTA : "Back.");
    await say("hello");
    expect(await say("hello")).toBe("From spare.");
    expect(await say("status")).toContain("Model: `main` (failing), then `spare`.");
    expect(asked()).toEqual([1, 2, 0]);

    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    expect(await say("hello")).toBe("Back.");
    expect(await say("status")).toContain("Model: `main`, then `spare`.");
  });

  it("does not go on to a fallback's own fallback", async () => {
    const yaml = "model: {fallback: spare}\nmodels: {spare: {SPARE, fallback: third}, third: {THIRD}}";
    const { main, spare, say, asked } = await stageModels(yaml);
    main.respond = spare.respond = () => NO_QUOTA;
    expect(await say("hello")).toMatch(/out of quota.*Its fallback failed too/);
    expect(asked()).toEqual([1, 1, 0]);
  });

  it("is no way round a content filter", async () => {
    const { main, spare, say } = await stageModels(FALLBACK);
    main.respond = () => refusal(400, "No", "content_filter");
    expect(await say("hello")).toContain("content filter");
    expect(spare.requests).toEqual([]);
  });

  it("takes over in the middle of a request, across APIs, without the other's reasoning", async () => {
    const { main, spare, say } = await stageModels(FALLBACK, { api: "responses" });
    const call = { reasoning: "Hm", calls: [{ name: "calculate", args: { expression: "6*7" } }] };
    main.respond = () => (main.requests.length === 1 ? call : NO_QUOTA);
    expect(await say("six sevens?")).toBe("From spare.");
    expect(spare.requests[0]?.messages.at(-1)).toMatchObject({
      role: "tool",
      text: expect.stringMatching(/42/),
    });
    expect(JSON.stringify(spare.requests[0]?.body)).not.toMatch(/encrypted|reasoning_content/);
  });
});

describe("a channel's own model", () => {
  it.each([
    ["", [0, 0]],
    [", fallback: third", [0, 1]],
  ])("alone sees its text and summaries, with {%s}", async (fallback, others) => {
    const models = `models: {spare: {SPARE, contextTokens: 8192${fallback}}, third: {THIRD, contextTokens: 8192}}`;
    const { main, spare, third, say, logs } = await stageModels(
      `model: {fallback: third}\n${models}\n${OWN}`,
    );
    spare.respond = (asked) => (isSummary(asked) ? NO_QUOTA : "Noted.");
    for (let turn = 0; turn < 8 && !spare.requests.some(isSummary); turn++) {
      await say(`salary ${"figures and more ".repeat(90)}`, HR);
    }
    await expect.poll(() => logs.join()).toMatch(fallback ? /summarised/ : /summary failed/);
    expect([main, third].map(({ requests }) => Number(requests.some(isSummary)))).toEqual(others);

    spare.respond = () => refusal(401, "Who?");
    expect(await say("salary", HR)).toMatch(fallback ? "From third." : "`models.spare.apiKey`");
    expect(await say("hello")).toBe("From main.");
    expect(JSON.stringify(main.requests.map(({ body }) => body))).not.toContain("salary");
    expect(third.requests.length > 0).toBe(Boolean(fallback));
  });

  it.each([
    ["hr", "couldn't look this channel up", [0, 0, 0]],
    ["C012AB3CD", "From spare.", [0, 1, 0]],
  ])("set for %s, holds when the channel's name cannot be looked up", async (key, answer, counts) => {
    const { room, say, asked } = await stageModels(
      `models: {spare: {SPARE}}\nchannels: {${key}: {model: spare}}`,
    );
    room.describe = async (message) => ({ ...message, place: { ...message.place, channelName: undefined } });
    expect(await say("salary", { channel: "C012AB3CD" })).toContain(answer);
    expect(asked()).toEqual(counts);
  });

  it("keeps its searches and its own folders from the embedding server", async () => {
    const folders = "knowledge: {folders: {hr: {channels: hr}, both: {channels: [hr, general]}}}";
    const { main, say } = await stageModels(`models: {spare: {SPARE}}\n${OWN}\n${folders}`, {
      env: { OPENAI_EMBEDDING_MODEL: "small" },
      files: { "knowledge/hr/pay.md": "Salary bands.", "knowledge/both/leave.md": "Leave is paid." },
    });
    expect(await say("run search_knowledge query=salary", HR)).toContain("Salary bands.");
    expect(await say("run search_knowledge query=leave")).toContain("Leave is paid.");
    expect(main.embedded).toEqual([expect.stringContaining("Leave is paid."), "leave"]);
  });

  it("works with no default model", async () => {
    const { say, asked } = await stageModels(`models: {spare: {SPARE}}\n${OWN}`, { api: false });
    expect(await say("hello", HR)).toBe("From spare.");
    expect(await say("help", HR)).toContain("Ask me in your own words");
    expect(await say("status", HR)).toContain("Model: `spare`.");
    expect(await say("hello")).toContain("No model is set");
    expect(await say("help")).toContain("No model is set here");
    expect(await say("status")).toContain("Model: none.");
    expect(asked()).toEqual([0, 1, 0]);
  });
});

it("sends each key only to its own server, and logs none", async () => {
  const models = `models: {spare: {SPARE, apiKey: "\${OTHER}"}, third: {THIRD}}`;
  const env = { OPENAI_API_KEY: "secret-of-main", OTHER: "secret-of-spare" };
  const { main, spare, third, say, log, logs } = await stageModels(
    `model: {fallback: [spare, third]}\n${models}`,
    { env },
  );
  main.respond = spare.respond = ({ headers }) => refusal(401, `Bad: ${headers.authorization}`);
  expect(await say("hello")).toBe("From third.");
  expect([main, spare, third].map(({ requests }) => requests[0]?.headers.authorization)).toEqual([
    "Bearer secret-of-main",
    "Bearer secret-of-spare",
    undefined,
  ]);
  log.warn({ quoted: env.OTHER }, "a tool failed");
  expect(logs.join()).toMatch(/Bad: Bearer.*a tool failed/s);
  expect(logs.join()).not.toContain("secret-of");
});

describe.each(["chat", "responses"] as const)("reasoning on %s", (api) => {
  const effortOf = ({ body }: Asked) =>
    body.reasoning_effort ?? (body.reasoning as { effort: string })?.effort;

  it("is each model's own, and low by default", async () => {
    const yaml = `models: {spare: {SPARE, api: ${api}, reasoning: high}}\n${OWN}`;
    const { main, spare, say } = await stageModels(yaml, { api });
    await Promise.all([say("hello"), say("hello", HR)]);
    expect([...main.requests, ...spare.requests].map(effortOf)).toEqual(["low", "high"]);
  });

  it("is left out once the server has refused it", async () => {
    const { main, say } = await stageModels("", { api });
    const name = api === "chat" ? "reasoning_effort" : "reasoning.effort";
    main.respond = (asked) => (effortOf(asked) ? refusal(400, `Unsupported parameter: '${name}'.`) : "Fine.");
    expect([await say("hello"), await say("hello")]).toEqual(["Fine.", "Fine."]);
    expect(main.requests.map(effortOf)).toEqual(["low", undefined, undefined]);
  });
});
