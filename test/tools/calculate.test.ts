import { expect, it } from "vitest";
import type { Invocation } from "../../src/ports/tools.js";
import { calculate } from "../../src/tools/builtin/calculate.js";

async function resultOf(expression: string) {
  const invocation = { args: { expression } } as unknown as Invocation;
  return (await calculate.run(invocation, new AbortController().signal)).value;
}

it.each([
  ["sqrt((-3)**2 + (- 4.0)^2)", "5"],
  ["floor(100 / 3 * 3)", "100"],
  ["ceil(sqrt(7) * sqrt(7))", "7"],
  ["round(2.5 / 3 * 3)", "3"],
  ["round(-1.005, 2)", "-1.01"],
  ["round(1250, -2)", "1300"],
  ["max(100,200,50)", "200"],
  ["min(3, 1, 2)", "1"],
  ["17 % 5 + 1", "3"],
  ["2 ** 110 % 7", "4"],
  ["2 ** 99", "633825300114114700748351602688"],
  ["2 ** 110", "1.29807421463370690713262408231e+33"],
])("%s is %s", async (expression, expected) => {
  expect(await resultOf(expression)).toBe(expected);
});

it.each([
  ["sqrt(1,600)", "thousands separators"],
  ["round(1,234)", "thousands separators"],
  ["max(1,200, 900)", "thousands separators"],
  ["max(1,000,900)", "thousands separators"],
  ["ln(8, 2)", "listed operators and functions"],
  ["100 + 15% - 5", "write 15% as 0.15"],
  ["200 * 15%", "write 15% as 0.15"],
  ["7 ** 100 % 13", "up to 40 digits"],
  ["-2 ** 2", "negative base"],
])("refuses %s instead of answering wrongly", async (expression, reason) => {
  await expect(resultOf(expression)).rejects.toThrow(reason);
});
