import { expect, it } from "vitest";
import { mergeSteps } from "../../src/agent/plans/steps.js";

const DONE = { id: "a", purpose: "Pay", dependsOn: [], tool: "refund", status: "done" as const };

it.each([
  [[], { id: "a" }, 'Step "a" needs a purpose.'],
  [[], DONE, 'Step "a" is done only when refund has run.'],
  [[], { id: "a", purpose: "Pay", dependsOn: ["b"] }, 'Step "a" depends on "b", which is not a step.'],
  [[DONE], { id: "a", tool: "lookup" }, 'Step "a" has already run. Give a new step a new id.'],
])("tells the model what is wrong with a step: %#", (steps, update, problem) => {
  expect(mergeSteps(steps, [update])).toEqual({ problem });
});
