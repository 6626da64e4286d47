import { expect, it } from "vitest";
import { hintFor } from "../../src/agent/commands/near-miss.js";
import { PLATFORMS, stage } from "../support/scene.js";
import { lookupTool } from "../support/tools.js";

const tool = (name: string, required: string[], ...optional: string[]) => ({
  name,
  description: name,
  summary: name,
  parameters: {
    required,
    properties: Object.fromEntries([...required, ...optional].map((key) => [key, {}])),
  },
});
const TOOLS = [tool("order_status", ["order"]), tool("refund", ["order", "amount"], "reason")];

it.each([
  ["run order_status 4521", "run order_status order=4521"],
  ["Run order-status #4521", "run order_status order=4521"],
  ["order_status(order: 4521)", "run order_status order=4521"],
  ["run order_status order 4521", "run order_status order=4521"],
  ["run refnud 4521", "run refund order=4521 amount=…"],
  ['refund 4521 $30 reason="Chipped lid"', 'run refund order=4521 amount=30 reason="Chipped lid"'],
  ["run refund for Ann, who asked", "run refund order=… amount=…"],
  ["refund policy", undefined],
  ["run the numbers", undefined],
])("takes %j for %j", (text, command) => {
  expect(hintFor(text, TOOLS)?.split("`")[1]).toBe(command);
});

it.each(PLATFORMS)(
  "with no model, %s answers a near miss with the command, and runs nothing",
  async (platform) => {
    const lookup = lookupTool();
    const scene = await stage({ platform, tools: [lookup], model: false });
    await scene.see(await scene.chat.dm(scene.alice, "run lookup 4521"), "`run lookup order=4521`");
    expect(lookup.runs).toEqual([]);
  },
);
