import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { defineTool, type Tool, type ToolContext, ToolError } from "../../src/tools/define-tool.js";
import type { Random } from "../chaos/random.js";
import { type Intent, type Ledger, PREVIEW_FAILED, type Run } from "./ledger.js";
import type { ToolName } from "./rules.js";

const ORDINARY = z.object({ amount: z.number(), ticket: z.number() });

/** The outside world. Nothing in it notices a repeat, and an order never looks as it did before. */
export class Shop {
  isReliable = false;
  readonly #revisions = new Map<number, number>();

  constructor(
    private readonly ledger: Ledger,
    private readonly random: Random,
  ) {}

  change(order: number) {
    this.#revisions.set(order, (this.#revisions.get(order) ?? 0) + 1);
  }

  /** For one replica, whose writes are over once it has halted. */
  tools(halted: Promise<void>): Tool[] {
    const previews = new Map<string, Run["preview"]>();
    const write = <Schema extends z.ZodType<Intent["args"]>>(name: ToolName, schema: Schema) =>
      defineTool({
        name,
        description: `The shop's ${name}.`,
        effect: "write",
        schema,
        execute: (args, context) => this.#write(name, args, context, previews.get(context.callId), halted),
      });
    const refund = defineTool({
      ...write("refund", ORDINARY.extend({ order: z.number() })),
      preview: ({ order }, { callId }) => {
        const revision = this.#revisions.get(order) ?? 0;
        const text = revision % 7 === 6 ? PREVIEW_FAILED : `Order ${order} at revision ${revision}`;
        previews.set(callId, { text, at: this.ledger.stamp().at });
        if (text === PREVIEW_FAILED) throw new ToolError("The order is locked.");
        return text;
      },
    });
    return [refund, write("credit", ORDINARY), write("cancel_refund", ORDINARY)];
  }

  async #write(
    tool: ToolName,
    args: Intent["args"],
    { callId, requester, place }: ToolContext,
    preview: Run["preview"],
    halted: Promise<void>,
  ) {
    // Spread evenly, so that even a short day has each kind of failure.
    const luck = this.isReliable
      ? 100
      : (this.ledger.runs.length * 37 + 20 + this.random.between(0, 10)) % 100;
    const run: Run = {
      tool,
      args,
      callId,
      preview,
      requester: requester.id,
      thread: place.thread,
      tookEffect: luck >= 17,
      endedAt: Number.POSITIVE_INFINITY,
      ...this.ledger.stamp(),
    };
    const id = this.ledger.runs.push(run);
    if (run.tookEffect && args.order !== undefined) this.change(args.order);
    await Promise.race([sleep(this.random.between(0, 4)), halted]);
    run.endedAt = this.ledger.stamp().at;
    if (luck < 12) throw new ToolError("422: the shop refused.");
    if (luck < 22) throw new Error("The connection was reset.");
    return { id };
  }
}
