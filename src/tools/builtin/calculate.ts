import { Decimal } from "decimal.js";
import jsep from "jsep";
import { z } from "zod";
import { messageOf, RefusedError } from "../../agent/ports/errors.js";
import { builtin } from "../definitions.js";

/** Decimal, so that 0.1 + 0.2 is 0.3. The exponent is bounded so that no input takes long. */
const Exact = Decimal.clone({ precision: 40, maxE: 1000, minE: -1000, toExpPos: 40, toExpNeg: -20 });
const SHOWN_DIGITS = 30;

const OPERATORS = new Map<string, "plus" | "minus" | "times" | "div" | "mod" | "pow">([
  ["+", "plus"],
  ["-", "minus"],
  ["*", "times"],
  ["/", "div"],
  ["%", "mod"],
  ["**", "pow"],
]);

const FUNCTIONS = new Map<string, (first: Decimal, ...rest: Decimal[]) => Decimal>([
  ["abs", (x) => x.abs()],
  ["ceil", (x) => x.ceil()],
  ["floor", (x) => x.floor()],
  ["round", (x, places) => x.toDecimalPlaces(places?.toNumber() ?? 0)],
  ["sqrt", (x) => x.sqrt()],
  ["ln", (x) => x.ln()],
  ["log10", (x) => x.log(10)],
  ["min", (...all) => Exact.min(...all)],
  ["max", (...all) => Exact.max(...all)],
]);

export const calculate = builtin({
  name: "calculate",
  description: `Exact arithmetic: + - * / % ** and ${[...FUNCTIONS.keys()].join(" ")}.`,
  schema: z.object({ expression: z.string().max(1000) }),
  run({ expression }) {
    try {
      const result = evaluate(jsep(expression.replaceAll("^", "**")));
      if (!result.isFinite()) throw new Error("it has no finite value");
      return { value: result.toSignificantDigits(SHOWN_DIGITS).toString() };
    } catch (error) {
      throw new RefusedError(`I can't calculate that: ${messageOf(error)}.`);
    }
  },
});

function evaluate(expression: jsep.Expression): Decimal {
  const node = expression as jsep.CoreExpression;
  if (node.type === "Literal" && typeof node.value === "number") return new Exact(node.raw);
  if (node.type === "Identifier" && node.name === "pi") return Exact.acos(-1);
  if (node.type === "UnaryExpression" && ["-", "+"].includes(node.operator)) {
    return evaluate(node.argument).times(`${node.operator}1`);
  }
  if (node.type === "BinaryExpression") {
    // Mathematicians and spreadsheets disagree about this one.
    if (node.operator === "**" && node.left.type === "UnaryExpression") {
      throw new Error("for a negative base write (0-a)**b, else -(a**b)");
    }
    const method = OPERATORS.get(node.operator);
    if (method) return evaluate(node.left)[method](evaluate(node.right));
  }
  if (node.type === "CallExpression") {
    const apply = FUNCTIONS.get(String(node.callee.name));
    const [first, ...rest] = node.arguments.map(evaluate);
    if (apply && first) return apply(first, ...rest);
  }
  throw new Error(
    "use only plain numbers, with no units or thousands separators, and the listed operators and functions",
  );
}
