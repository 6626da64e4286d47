import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { DELEGATE, type Scope } from "../../ports/tools.js";
import { builtin, type Definition } from "../definitions.js";

export function delegateTool(hasSources: (scope: Scope) => boolean): Definition {
  return builtin({
    name: DELEGATE,
    description:
      "Have a helper research one thing with your read tools, and get only its findings. Call several at once. It sees nothing but the task.",
    schema: z.object({ task: z.string().trim().min(1).max(4000) }),
    onDemand: true,
    isOffered: (scope) => !scope.isHelper && hasSources(scope),
    // The agent runs the helper, so the runner never gets this.
    run: () => Promise.reject(new RefusedError("Only a model can give a helper a task.")),
  });
}
