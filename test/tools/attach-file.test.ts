import { expect, it } from "vitest";
import { attachFile } from "../../src/tools/builtin/attach-file.js";
import type { Run } from "../../src/tools/definitions.js";
import type { ToolFile } from "../../src/tools/results/tool-file.js";

async function attach(name: string, cell: string) {
  const invocation = { args: { name, rows: [[cell]] } } as unknown as Run;
  const tool = attachFile({ hasAny: () => false, toFile: () => expect.fail() });
  const file = (await tool.run(invocation, new AbortController().signal)).value as ToolFile;
  return { name: file.name, text: Buffer.from(file.data).toString() };
}

it.each(["Übersicht.csv", "売上.csv"])("keeps the letters of %s", async (name) => {
  expect(await attach(name, "a")).toMatchObject({ name });
});

it.each([
  ["a;= 1+1", "a;'= 1+1"],
  ["a;\n ＝1", "a;\n '＝1"],
  ["a\n- SUM(A1)", "a\n'- SUM(A1)"],
  ['a;"+1', `a;""'+1`],
  ["Steps:\n- wash\n- dry", "Steps:\n- wash\n- dry"],
])("starts no formula where a spreadsheet may split %j", async (cell, field) => {
  expect(await attach("a.csv", cell)).toMatchObject({ text: `\ufeff"${field}"\r\n` });
});
