import { readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";

export interface Entry {
  order: number;
  amount: number;
  ticket?: number;
  at: number;
}

/** Nothing in it notices a repeat. For one order in 20, the first try breaks off before it pays. */
const toolsFor = (folder: string) => `
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defineTool, z } from "errand";

const shared = (name) => join(${JSON.stringify(folder)}, name);

export const lookup = defineTool({
  name: "lookup",
  description: "Look an order up.",
  effect: "read",
  schema: z.object({ order: z.number() }),
  execute: ({ order }) => sleep(50, "Found order " + order),
});

export const refund = defineTool({
  name: "refund",
  description: "Refund an order.",
  effect: "write",
  schema: z.object({ order: z.number(), amount: z.number(), ticket: z.number().optional() }),
  async execute({ order, amount, ticket }) {
    if (order % 20 === 0 && !existsSync(shared("tried-" + order))) {
      writeFileSync(shared("tried-" + order), "");
      throw new Error("The connection was reset.");
    }
    appendFileSync(shared("ledger.jsonl"), JSON.stringify({ order, amount, ticket, at: Date.now() }) + "\\n");
    while (existsSync(shared("hold"))) await sleep(20);
    return sleep(300, "Paid out " + amount);
  },
});
`;

/** The outside world's record of refunds, and the tools that write to it from any copy of the folder. */
export async function createLedger(botFolder: string) {
  const file = join(botFolder, "ledger.jsonl");
  await mkdir(join(botFolder, "tools"), { recursive: true });
  await writeFile(join(botFolder, "tools", "orders.js"), toolsFor(botFolder));
  await writeFile(file, "");
  return {
    /** While this file exists, a refund that has been paid does not return. */
    holdFile: join(botFolder, "hold"),
    entries: (): Entry[] =>
      readFileSync(file, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}

export type Ledger = Awaited<ReturnType<typeof createLedger>>;
