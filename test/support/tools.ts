import { defineTool, type Tool, type ToolContext, z } from "../../src/index.js";

/** A promise that a test settles by hand. */
export function gate<Value = void>() {
  let open: (value: Value) => void = () => {};
  const opened = new Promise<Value>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

type Overrides = Partial<Omit<Tool, "execute">> & {
  execute?: (args: Record<string, unknown>, context: ToolContext) => unknown;
};

/** A tool that keeps a list of its runs. */
function recorded(base: Omit<Tool, "execute">, result: string, { execute, ...overrides }: Overrides) {
  const runs: Record<string, unknown>[] = [];
  const contexts: ToolContext[] = [];
  const tool = defineTool({
    ...base,
    ...overrides,
    execute(given, context) {
      const args = given as Record<string, unknown>;
      runs.push(args);
      contexts.push(context);
      return execute ? execute(args, context) : `${result} ${JSON.stringify(args)}`;
    },
  });
  return Object.assign(tool, { runs, contexts });
}

export const lookupTool = (overrides: Overrides = {}) =>
  recorded(
    {
      name: "lookup",
      description: "Look an order up.",
      effect: "read",
      schema: z.object({ order: z.number() }),
    },
    "found",
    overrides,
  );

export const refundTool = (overrides: Overrides = {}) =>
  recorded(
    {
      name: "refund",
      description: "Refund an order.",
      effect: "write",
      schema: z.object({ order: z.number(), amount: z.number().default(10), note: z.string().optional() }),
    },
    "refunded",
    overrides,
  );
