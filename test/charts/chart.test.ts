import { describe, expect, it } from "vitest";
import { type ChartType, plotOf } from "../../src/charts/plot.js";
import { wrap } from "../../src/charts/wrap.js";
import type { Cell, Rows, Tables } from "../../src/ports/tables.js";
import { chartTool } from "../../src/tools/builtin/chart.js";
import type { Run } from "../../src/tools/definitions.js";
import type { ToolFile } from "../../src/tools/results/tool-file.js";

/** The first row names the columns. */
const table = ([columns = [], ...rows]: Cell[][]): Rows => ({
  columns: columns.map(String),
  rows,
  isCut: false,
  outside: ["the attachment sales.csv"],
});
const pairs = (...rows: Cell[][]): Rows => table([["name", "n"], ...rows]);
const many = (length: number, row: (index: number) => Cell[]) =>
  Array.from({ length }, (_, index) => row(index));

async function chart(type: ChartType, rows: Rows, signal = new AbortController().signal) {
  const tables: Tables = { hasAny: () => true, query: async () => rows };
  const run = { args: { sql: "SELECT 1", type, title: "Sales / month" } } as unknown as Run;
  const { value, outside } = await chartTool(tables).run(run, signal);
  const [account, file] = value as [string, ToolFile];
  return { account, file, outside };
}

describe("the chart tool", () => {
  it.concurrent.each(["bar", "line", "area", "pie"] as const)(
    "draws the type %s, in any of its scripts",
    async (type) => {
      const rows = pairs(["销售额", 9], ["売り込み", 4], ["Київ", 3], ["مبيعات", 2], ["서울", 1]);
      const { account, file, outside } = await chart(type, rows);
      expect(file.name).toBe("Sales_month.png");
      expect(Buffer.from(file.data).toString("latin1", 1, 4)).toBe("PNG");
      expect(account.split("\n").slice(1)).toEqual(['"n": highest 9 at "销售额", lowest 1 at "서울".']);
      expect(outside).toEqual(rows.outside);
    },
  );

  it.concurrent("says what it could not write", async () => {
    const { account } = await chart("bar", pairs(["Go 🚀 ক", 1], ["long ".repeat(5000), 2]));
    expect(account).toContain("no font for 2 characters, drawn as boxes: 🚀 ক.");
    expect(account).toContain("ends in an ellipsis");
  });

  it.concurrent("repeats the doubts about its tables", async () => {
    const { account } = await chart("bar", { ...pairs(["a", 1]), doubts: ["n: it mixes $ and €."] });
    expect(account).toContain("Note: n: it mixes $ and €.");
  });

  it("ends when it is stopped", async () => {
    await expect(chart("bar", pairs(["a", 1]), AbortSignal.timeout(1))).rejects.toThrow(/abort/i);
  });

  it("is offered only beside a table, and never to a helper", () => {
    const tool = chartTool({ hasAny: () => false, query: async () => pairs() });
    expect([tool.isOffered?.({} as Run), tool.notForHelpers]).toEqual([false, true]);
  });
});

describe("rows as a plot", () => {
  it.each([
    ["North", "South"],
    [2025, 2026],
  ])("takes label, series, value, with the series %s and %s", (a, b) => {
    const rows = table([
      ["q", "s", "n"],
      ["Q1", a, 1],
      ["Q1", b, "2.50"],
      ["Q2", b, -3],
    ]);
    const { plot, notes } = plotOf(rows, "bar", "");
    expect(plot.series).toEqual([
      { name: `${a}`, values: [1, null] },
      { name: `${b}`, values: [2.5, -3] },
    ]);
    expect(notes).toEqual(["Left out, and not drawn as zero: 1 empty value."]);
  });

  it("puts the dates of a line in order, each column a series", () => {
    const { plot } = plotOf(
      table([
        ["month", "in", "out"],
        ["2026-06", 1, 2],
        ["2026-01", 3, 2],
      ]),
      "line",
      "",
    );
    expect(plot.positions).toEqual([Date.UTC(2026, 0), Date.UTC(2026, 5)]);
    expect(plot.series.map(({ values }) => values)).toEqual([
      [3, 1],
      [2, 2],
    ]);
  });

  it("groups the smallest slices, and says so", () => {
    const { plot, notes } = plotOf(pairs(...many(13, (index) => [`p${index}`, index])), "pie", "");
    expect([plot.labels.at(-1), plot.series[0]?.values.at(-1)]).toEqual(["4 others", 6]);
    expect(notes).toEqual(["The 4 smallest are grouped into one slice."]);
  });

  it.each<[string, ChartType, Rows]>([
    ["no rows", "bar", pairs()],
    ["more than 5,000 rows", "line", { ...pairs(["a", 1]), isCut: true }],
    ["a column of labels", "bar", table([["n"], [1]])],
    ["Column 2 holds something that is not a number", "bar", pairs(["a", "1,5"])],
    ["Every value is empty", "line", pairs(["a", null])],
    ["GROUP BY", "bar", pairs(["a", 1], ["a", 2])],
    ["61 bars", "bar", pairs(...many(61, (index) => [`p${index}`, 1]))],
    ["11 series", "line", table([["a", "s", "n"], ...many(11, (index) => ["a", `s${index}`, 1])])],
    ["negative", "pie", pairs(["a", 2], ["b", -1])],
    ["Every value is zero", "pie", pairs(["a", 0])],
    [
      "one column of numbers",
      "pie",
      table([
        ["a", "b", "c"],
        ["a", 1, 2],
      ]),
    ],
  ])("refuses with %j", (reason, type, rows) => {
    expect(() => plotOf(rows, type, "")).toThrow(reason);
  });
});

it("wraps between words, and inside one only if it must", () => {
  const fits = (line: string) => line.length <= 7;
  expect(wrap("one two three", 2, fits)).toEqual({ lines: ["one two", "three"], isCut: false });
  expect(wrap("a".repeat(20), 2, fits)).toEqual({ lines: ["aaaaaaa", "aaaaaaa…"], isCut: true });
});
