import { expect, test } from "vitest";
import { tablesToText } from "../../../src/util/markdown/tables.js";

test("a narrow table is aligned, with wide characters counted twice", () => {
  expect(
    tablesToText("Stock:\n\n| Item | Left |\n|---|--:|\n| 日本茶 | 7 |\n| **a\\|b** 🍵 | `12` |\n\nDone."),
  ).toBe("Stock:\n\n```\nItem    Left\n------  ----\n日本茶     7\na|b 🍵    12\n```\n\nDone.");
});

test.each([
  "[runbook](https://example.com/r)",
  "https://example.com",
  "<@123>",
  "~~gone~~",
  "a ``` b",
  "long ".repeat(15).trim(),
])("a table with the cell %s becomes labelled rows", (cell) => {
  expect(tablesToText(`| Name | Note |\n|-|-|\n| **db** | ${cell} |\n| web | |`)).toBe(
    `- **Name:** **db**\n  **Note:** ${cell}\n- **Name:** web`,
  );
});

test("a table stays in its quote or list item", () => {
  expect(tablesToText("> a | b\n> --|--\n> 1 | 2")).toBe("> ```\n> a  b\n> -  -\n> 1  2\n> ```");
  expect(tablesToText("1. x\n\n   | a |\n   |---|\n   | 1 |")).toBe(
    "1. x\n\n   ```\n   a\n   -\n   1\n   ```",
  );
});

test("short and long rows lose nothing", () => {
  expect(tablesToText("| a | b |\r\n|-|-|\r\n| 1 |\r\n| 2 | x | y |")).toBe(
    "```\na  b\n-  -----\n1\n2  x | y\n```",
  );
});

test.each(["a | b", "```\n| a |\n|---|\n| 1 |\n```"])("%j is no table", (markdown) => {
  expect(tablesToText(markdown)).toBe(markdown);
});
