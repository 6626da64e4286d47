import { z } from "zod";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { builtin } from "../definitions.js";

export const calculate = builtin({
  name: "calculate",
  summary: "Do exact arithmetic.",
  description: "Exact arithmetic: + - * / % ** and abs ceil floor round sqrt ln log10 min max.",
  schema: z.object({ expression: z.string().max(1000) }),
  async run({ expression }) {
    const { compute } = await import("./arithmetic.js");
    try {
      return { value: compute(expression) };
    } catch (error) {
      throw new RefusedError(`I can't calculate that: ${messageOf(error)}.`);
    }
  },
});
