import { z } from "zod";
import { LIMITS } from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";
import type { JsonObject } from "../../ports/json.js";
import { PLAN, type Scope, type Toolbox } from "../../ports/tools.js";
import { builtin, type Definition } from "../definitions.js";

const step = z.strictObject({
  id: z.string().max(40),
  purpose: z.string().optional(),
  dependsOn: z.array(z.string()).optional(),
  tool: z.string().optional().describe("Omit only for a step done in words"),
  args: z.record(z.string(), z.unknown()).optional().describe("Omit if they need an earlier result"),
  status: z.enum(["done", "skipped"]).optional(),
});

export function planTool(toolbox: Pick<Toolbox, "offer" | "check" | "traits">): Definition {
  /** A step's call meets the same checks as a direct one, and meets them before any step has run. */
  async function checkStep({ args, ...rest }: z.output<typeof step>, scope: Scope): Promise<JsonObject> {
    const { id, tool } = rest;
    const refuse = (problem: string): never => {
      throw new RefusedError(`step "${id}": ${problem}`);
    };
    if (tool === undefined) return args ? refuse("args need a tool beside them.") : rest;
    if (tool === PLAN) return refuse("a step cannot be a plan.");
    if (!toolbox.offer(scope).some(({ name }) => name === tool)) {
      return refuse(`there is no tool "${tool}" here.`);
    }
    if (!args) return rest;
    const checked = await toolbox.check(tool, JSON.stringify(args), scope);
    if ("problem" in checked) return refuse(checked.problem);
    return { ...rest, args: checked.args, fingerprint: toolbox.traits(tool)?.fingerprint ?? "" };
  }

  return builtin({
    name: PLAN,
    tier: "bookkeeping",
    notForHelpers: true,
    description:
      "Only for work of several steps. Steps with tool and args run once their dependencies are done; the rest come back to you. Call again to change steps by id, or to abort.",
    schema: z.object({
      title: z.string().optional(),
      steps: z.array(step).max(LIMITS.planSteps).optional(),
      abort: z.boolean().optional(),
    }),
    // Each step's own call is audited, with its own secrets masked.
    secrets: ["args"],
    complete: async ({ steps = [], ...rest }, scope) => ({
      ...rest,
      steps: await Promise.all(steps.map((each) => checkStep(each, scope))),
    }),
    // The state machine takes this call in, so the runner never gets it.
    run: () => Promise.reject(new RefusedError("A plan is carried out step by step.")),
  });
}
