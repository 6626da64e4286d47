import { expect, it } from "vitest";
import type { Invocation } from "../../src/ports/tools.js";
import { attachFile } from "../../src/tools/builtin/files.js";

async function attach(name: string, cell: string) {
  const invocation = { args: { name, rows: [[cell]] } } as unknown as Invocation;
  return (await attachFile.run(invocation, new AbortController().signal)).show;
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
