import { randomBytes } from "node:crypto";
import { describe, expect, it, onTestFinished } from "vitest";
import { blobsOf } from "../../src/agent/blobs/blobs.js";
import { estimateTokens } from "../../src/agent/memory/tokens.js";
import { ToolError, ToolFile } from "../../src/index.js";
import { scriptedModel, startChat } from "../../src/testing/index.js";
import { openStore, STORES } from "../recovery/stores.js";
import { lookupTool } from "../support/tools.js";

const LOG = [
  ...Array.from(
    { length: 40_000 },
    (_, line) => `line ${line + 1}: ${line === 21_000 ? "WARN (disk)" : "fine"}`,
  ),
  "FATAL: out of memory",
].join("\n");
const READ = { tool: "lookup", args: { order: 1 } };
const last = (request) => request.messages.at(-1).text;
const idIn = ({ messages }) => /with the id (\w+)/.exec(JSON.stringify(messages))[1];

async function open(execute, ...replies) {
  const model = scriptedModel(...replies);
  const chat = await startChat({ model, tools: [lookupTool({ execute })] });
  onTestFinished(() => chat.close());
  return { chat, alice: chat.person("Alice"), model };
}

describe("a long result", () => {
  it.each([
    ["result", () => LOG],
    ["error", () => Promise.reject(new ToolError(LOG))],
  ])("shows the start and end of a %s, and the rest can be searched and paged", async (_, execute) => {
    const more = (args) => (request) => ({ tool: "read_result", args: { id: idIn(request), ...args } });
    const { alice, model } = await open(
      execute,
      READ,
      more({ search: "warn (" }),
      more({ part: 2 }),
      "Done.",
    );
    await alice.say("why did it crash?");
    const [before, cut, found, page] = model.requests;
    expect(before.tools.map(({ name }) => name)).not.toContain("read_result");
    expect(last(cut)).toMatch(
      /^line 1: fine\n.*more characters were cut.*\nline 40000: fine\nFATAL: out of memory$/s,
    );
    expect(estimateTokens(last(cut))).toBeLessThanOrEqual(8000);
    expect(last(found)).toBe("Found in 1 place, by line:\n21001: line 21001: WARN (disk)");
    expect(last(page)).toMatch(/\[Part 2 of \d+\. Ask for part 3/);
  });

  it("keeps both ends of one that is past the limit, and says so", async () => {
    const search = (request) => ({
      tool: "read_result",
      args: { id: idIn(request), search: "over the limit" },
    });
    const { alice, model } = await open(() => `${"é".repeat(6_000_000)} the end`, READ, search, "Done.");
    await alice.say("read it");
    expect(last(model.requests[1])).toMatch(/é the end$/);
    for (const request of model.requests.slice(1)) expect(last(request)).toContain("cannot be searched");
    expect(last(model.requests[2])).toContain("1,000,008 characters are over the limit");
  });
});

it("posts a tool's file, which a later tool can read", async () => {
  const execute = async ({ order }, { attachments }) =>
    order === 1
      ? ["Made.", new ToolFile("../my report.csv", "a,é")]
      : `${attachments[0].name}: ${Buffer.from(await attachments[0].read())}`;
  const { alice, model } = await open(execute, READ, { tool: "lookup", args: { order: 2 } }, "Done.");
  const [file] = await alice.say("report");
  expect(file).toMatchObject({ kind: "file", text: "_my_report.csv\na,é" });
  expect(model.requests.slice(1).map(last)).toEqual([
    "Made.\n_my_report.csv is attached.",
    "_my_report.csv: a,é",
  ]);
});

describe.each(STORES)("blobs on %s", (kind) => {
  it("come back whole, only in their conversation, and within their limits", async () => {
    const store = await openStore(kind);
    const blobs = blobsOf(store, "one");
    const bytes = randomBytes(1_200_000);
    const [id, empty] = [await blobs.put(bytes), await blobs.put(Buffer.alloc(0))];
    expect(bytes.equals(await blobs.get(id))).toBe(true);
    expect(await blobs.get(empty)).toHaveLength(0);
    await expect(blobsOf(store, "other").get(id)).rejects.toThrow("no longer kept");
    await expect(blobs.put(Buffer.alloc(25_000_001))).rejects.toThrow("limit of 25 MB");
    await store.count("blobs:one", 99_000_000, 60_000);
    await expect(blobs.put(bytes)).rejects.toThrow("100 MB of files and results a day");
  });
});
