import { Decimal } from "decimal.js";
import jsep from "jsep";

const SHOWN_DIGITS = 30;
/** Decimal, so that 0.1 + 0.2 is 0.3. The exponent is bounded so that no input takes long. */
const Exact = Decimal.clone({
  precision: 40,
  maxE: 1000,
  minE: -1000,
  toExpPos: SHOWN_DIGITS,
  toExpNeg: -20,
});

const PLAIN_NUMBERS =
  "use only plain numbers, with no units or thousands separators, and the listed operators and functions";

/** Drops the spare digits, so that 100 / 3 * 3 is 100 and not just below it. */
const settled = (x: Decimal): Decimal => x.toSignificantDigits(SHOWN_DIGITS);

const OPERATORS = new Map<string, "plus" | "minus" | "times" | "div" | "mod" | "pow">([
  ["+", "plus"],
  ["-", "minus"],
  ["*", "times"],
  ["/", "div"],
  ["%", "mod"],
  ["**", "pow"],
]);

/** Each takes at most the arguments that it names, and any number if it names none. */
const FUNCTIONS = new Map<string, (first: Decimal, ...rest: Decimal[]) => Decimal>([
  ["abs", (x) => x.abs()],
  ["ceil", (x) => settled(x).ceil()],
  ["floor", (x) => settled(x).floor()],
  ["round", (x, places) => round(x, places?.toNumber() ?? 0)],
  ["sqrt", (x) => x.sqrt()],
  ["ln", (x) => x.ln()],
  ["log10", (x) => x.log(10)],
  ["min", (...all) => Exact.min(...all)],
  ["max", (...all) => Exact.max(...all)],
]);

export function compute(expression: string): string {
  const result = evaluate(parse(expression));
  if (!result.isFinite()) throw new Error("it has no finite value");
  return settled(result).toString();
}

function round(x: Decimal, places: number): Decimal {
  if (!Number.isInteger(places) || Math.abs(places) > SHOWN_DIGITS) {
    throw new Error(
      `round takes a whole number of places up to ${SHOWN_DIGITS}, and no thousands separators`,
    );
  }
  return settled(x).toNearest(Exact.pow(10, -places));
}

/** Refuses what would parse, but as something other than was meant. */
function parse(expression: string): jsep.Expression {
  if (/%\s*([-+*/),]|$)/.test(expression)) throw new Error("% is the remainder, so write 15% as 0.15");
  // In max(1,200, 900) the first comma is not like the second.
  if (/\d,\d{3}\b/.test(expression) && /,(\s|0\d)/.test(expression)) throw new Error(PLAIN_NUMBERS);
  // The parser forgets brackets, and would take (-2)**2 for -2**2.
  return jsep(expression.replaceAll("^", "**").replace(/\(\s*(-\s*[\d.]+)\s*\)/g, "(0$1)"));
}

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
    const left = evaluate(node.left);
    // A remainder depends on the last digits, which are the ones that were rounded away.
    if (method === "mod" && left.e >= Exact.precision) {
      throw new Error(`% takes numbers of up to ${Exact.precision} digits`);
    }
    if (method) return left[method](evaluate(node.right));
  }
  if (node.type === "CallExpression") {
    const apply = FUNCTIONS.get(String(node.callee.name));
    const [first, ...rest] = node.arguments.map(evaluate);
    if (apply && first && (apply.length === 0 || rest.length < apply.length)) return apply(first, ...rest);
  }
  throw new Error(PLAIN_NUMBERS);
}
