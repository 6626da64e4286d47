import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { estimateTokens } from "../../src/agent/memory/tokens.js";
import { emptyWorkingSet } from "../../src/agent/memory/working-set.js";
import { createLog } from "../../src/config/log.js";
import { parseSettings } from "../../src/config/settings.js";
import { type Tool, z } from "../../src/index.js";
import type { Scope } from "../../src/ports/tools.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { createToolbox } from "../../src/tools/toolbox.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const log = createLog({ level: "silent", secrets: [] });
const scopeOf = (person = "U1", channel = "C1"): Scope => ({
  requester: { id: person, name: "Ann", groups: [] },
  place: { platform: "slack", workspace: "T1", channel, channelName: "support", direct: false },
  workingSet: emptyWorkingSet(),
});

async function open(tools: Tool[], yaml = "") {
  const directory = mkdtempSync(join(tmpdir(), "errand-tools-"));
  const backend = await openSqlite({ directory, log });
  onTestFinished(() => backend.close().then(() => rmSync(directory, { recursive: true })));
  const toolbox = createToolbox({ tools, settings: parseSettings(yaml), store: backend.store, log });
  const run = (tool: string, scope = scopeOf(), signal = new AbortController().signal) =>
    toolbox.run(
      {
        tool,
        args: { order: 1 },
        fingerprint: toolbox.traits(tool)?.fingerprint ?? "",
        callId: "c1",

        address: { platform: "slack", channel: "C1" },
        ...scope,
      },
      { signal, begin: async () => true, onLateResult: () => {} },
    );
  return { toolbox, run };
}

describe("arguments", () => {
  it("get their defaults", async () => {
    const { toolbox } = await open([refundTool()]);
    expect(await toolbox.check("refund", '{"order":1}', scopeOf())).toEqual({
      args: { order: 1, amount: 10 },
    });
  });

  it.each([
    ["cut JSON", '{"order":', "not valid JSON"],
    ["a list", "[1]", "must be a JSON object"],
    ["a wrong type", '{"order":"x"}', "order: Invalid input: expected number"],
    ["a misspelt key", '{"order":1,"amuont":5}', 'there is no "amuont". It takes: order, amount, note'],
    ["a prototype key", '{"order":1,"__proto__":{}}', 'there is no "__proto__"'],
    ["a rounded number", '{"order":1234567890123456789}', "too large to keep every digit"],
    ["deep nesting", `{"note":${"[".repeat(5000)}${"]".repeat(5000)}}`, "more than 20 levels"],
    ["great length", JSON.stringify({ order: 1, note: "x".repeat(32_000) }), "limit of 32000 characters"],
  ])("are refused for %s", async (_name, json, problem) => {
    const { toolbox } = await open([refundTool()]);
    expect(await toolbox.check("refund", json, scopeOf())).toEqual({
      problem: expect.stringContaining(problem),
    });
  });

  it("are checked for misspelt keys at any depth, and keep a null that means something", async () => {
    const schema = z.object({
      items: z.array(z.object({ dry: z.boolean().optional() })),
      owner: z.string().nullable().optional(),
      note: z.string().optional(),
    });
    const { toolbox } = await open([refundTool({ schema })]);
    const check = (args: object) => toolbox.check("refund", JSON.stringify(args), scopeOf());
    expect(await check({ items: [{ dryRun: true }] })).toEqual({
      problem: expect.stringContaining('no "dryRun"'),
    });
    expect(await check({ items: [], owner: null, note: null })).toEqual({ args: { items: [], owner: null } });
  });

  it("are refused if an approval rule could not compare them", async () => {
    const yaml =
      "tools: {refund: {approval: [{when: {note: {gt: 100}}, approval: always}, {approval: never}]}}";
    const { toolbox } = await open([refundTool()], yaml);
    expect(await toolbox.check("refund", '{"order":1,"note":"1,500.00"}', scopeOf())).toEqual({
      problem: expect.stringContaining("note must be a plain number"),
    });
  });

  it("are refused if the card could not show what would run", async () => {
    const schema = z.object({ on: z.string().transform((text) => new Date(text)) });
    const { toolbox } = await open([refundTool({ schema })]);
    expect(await toolbox.check("refund", '{"on":"2030-01-01"}', scopeOf())).toEqual({
      problem: expect.stringContaining("other than JSON"),
    });
  });
});

describe("running", () => {
  it("tells the tool who asked, where, and its call's id", async () => {
    const lookup = lookupTool();
    await (await open([lookup])).run("lookup");
    expect(lookup.contexts).toEqual([
      {
        attachments: [],
        callId: "c1",
        requester: { id: "U1", name: "Ann" },
        place: scopeOf().place,
        signal: expect.any(AbortSignal),
      },
    ]);
  });

  it("caps a result by the context, and says so", async () => {
    const { run } = await open(
      [lookupTool({ execute: () => "row,".repeat(1_000_000) })],
      "model: {contextTokens: 8000}",
    );
    const { text } = await run("lookup");
    expect(estimateTokens(text)).toBeLessThanOrEqual(1001);
    expect(text).toMatch(/^row,.*\[[\d,]+ more characters were cut here\. read_result.*row,$/s);
  });

  it("does not turn a successful write into a failure over its result", async () => {
    const circular: Record<string, unknown> = {};
    circular.self = circular;
    const { run } = await open([
      refundTool({ execute: () => circular }),
      lookupTool({ execute: () => ({ id: 2n ** 64n }) }),
    ]);
    expect(await run("refund")).toMatchObject({ status: "ok" });
    expect(await run("lookup")).toMatchObject({ status: "ok", text: '{"id":"18446744073709551616"}' });
  });

  it("times a read out and aborts it, by the operator's setting over the author's", async () => {
    const lookup = lookupTool({ timeoutMs: 3_600_000, execute: () => gate().opened });
    const { run } = await open([lookup], "tools: {lookup: {timeout: 20ms}}");
    expect(await run("lookup")).toMatchObject({
      status: "failed",
      text: expect.stringContaining("timed out"),
    });
    expect(lookup.contexts[0]?.signal.aborted).toBe(true);
  });

  it("queues calls past a conversation's half of the slots, and drops one that is stopped while it waits", async () => {
    const end = gate();
    const lookup = lookupTool({ execute: () => end.opened });
    const { run } = await open([lookup], "limits: {toolConcurrency: 4}");
    const stop = new AbortController();
    const [stopped, ...others] = [
      run("lookup"),
      run("lookup"),
      run("lookup"),
      run("lookup", scopeOf(), stop.signal),
    ].reverse();
    await expect.poll(() => lookup.runs).toHaveLength(2);
    stop.abort();
    await expect(stopped).rejects.toThrow();
    end.open();
    await Promise.all(others);
    expect(lookup.runs).toHaveLength(3);
  });
});

describe("rate limits", () => {
  it("wait a short time out", async () => {
    const { run } = await open([lookupTool()], "tools: {lookup: {rateLimit: 1/s}}");
    expect(await Promise.all([run("lookup"), run("lookup")])).toMatchObject([
      { status: "ok" },
      { status: "ok" },
    ]);
  });

  it("apply per person and per channel, and a refused call uses up no other limit", async () => {
    const limits = "{rateLimit: 3/hour, rateLimitPerUser: 1/hour, rateLimitPerChannel: 2/hour}";
    const { run } = await open([lookupTool()], `tools: {lookup: ${limits}}`);
    const texts: string[] = [];
    for (const [person, channel] of ["U1 C1", "U1 C2", "U2 C1", "U3 C1", "U3 C2", "U4 C2"].map((pair) =>
      pair.split(" "),
    )) {
      texts.push((await run("lookup", scopeOf(person, channel))).text);
    }
    const expected = [
      "found",
      "for each person",
      "found",
      "in each channel",
      "found",
      "3 calls every 60 minutes. Try again in 60 minutes",
    ];
    expect(texts).toEqual(expected.map((text) => expect.stringContaining(text)));
  });
});

describe("settings", () => {
  it("merge key by key, the most specific first", async () => {
    const yaml =
      'tools: {refund: {idempotent: true}, "re*": {approval: {quorum: 2, allowSelf: false}}, "*": {approval: never, idempotent: false}}';
    const { toolbox } = await open([refundTool()], yaml);
    expect(toolbox.traits("refund")).toMatchObject({
      idempotent: true,
      approval: [{ policy: { quorum: 2 } }],
    });
  });

  it("reach Errand's own bookkeeping only by exact name", async () => {
    const { toolbox } = await open(
      [refundTool()],
      'tools: {"*": {enabled: false, approval: always}, recall: {enabled: false}}',
    );
    const names = toolbox.offer(scopeOf()).map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["ask_user", "remember", "forget"]));
    for (const gone of ["refund", "recall"]) expect(names).not.toContain(gone);
    expect(toolbox.traits("remember")?.approval).toEqual([]);
  });

  it("withhold a tool that a named channel bars, while the channel's name is unknown", async () => {
    const { toolbox } = await open([refundTool(), lookupTool()], "channels: {ops: {tools: [lookup]}}");
    const { place, ...scope } = scopeOf();
    const names = toolbox
      .offer({ ...scope, place: { ...place, channelName: undefined } })
      .map(({ name }) => name);
    expect(names).toContain("lookup");
    expect(names).not.toContain("refund");
  });

  it.each([
    ["tools: {refnud: {approval: always}}", /errand\.yaml: tools\.refnud: there is no such tool.*refund/],
    [
      "tools: {refund: {approval: [{when: {amuont: {gt: 1}}, approval: always}]}}",
      /no amuont among.*order, amount, note/,
    ],
    ["tools: {refund: {secrets: [note, pni]}}", /tools\.refund\.secrets: refund has no argument named pni/],
  ])("that name nothing stop the start: %s", async (yaml, message) => {
    await expect(open([refundTool()], yaml)).rejects.toThrow(message);
  });

  it("are checked against nested arguments and their values", async () => {
    const schema = z.object({ card: z.object({ pin: z.string(), kind: z.enum(["debit"]) }) });
    const start = (yaml: string) => open([refundTool({ schema })], `tools: {refund: ${yaml}}`);
    await start("{secrets: [pin], approval: [{when: {card.kind: debit}}]}");
    await expect(start("{approval: [{when: {card.kind: credit}}]}")).rejects.toThrow("none of its values");
  });

  it("are checked against the arguments as they are after validation", async () => {
    const schema = z.object({
      env: z.enum(["prod"]).transform((env) => env.toUpperCase()),
      extra: z.unknown().describe("Anything"),
      items: z.array(z.object({ amount: z.number() })),
    });
    const start = (yaml: string) => open([refundTool({ schema })], `tools: {refund: ${yaml}}`);
    await start(
      "{secrets: [pin], approval: [{when: {env: PROD, items.0.amount: 5, items.length: {gt: 1}}}]}",
    );
    await expect(start("{approval: [{when: {items.amount: 5}}]}")).rejects.toThrow("a value of type array");
  });

  it("refuse a tool named like a built-in one", async () => {
    await expect(open([refundTool({ name: "remember" })])).rejects.toThrow("name of a built-in tool");
  });
});
