import fc from "fast-check";
import { expect, test } from "vitest";
import { mapMarkdown } from "../../../src/util/markdown/regions.js";

test.each([
  ["plain text", "plain text"],
  ["a `b` c ``d ` e``", "a «`b`» c «``d ` e``»"],
  ["a\r\n```js\r\nb\r\n```\r\nc", "a\r\n«```js\r\nb\r\n```»\r\nc"],
  ["~~~\nstill streaming", "«~~~\nstill streaming»"],
  ["- a\n  ```\n  b\nc", "- a\n«  ```\n  b»\nc"],
  ["a\n\n    b\n\nc", "a\n\n«    b»\n\nc"],
  ["> `a\n> b`", "> «`a\n> b`»"],
  ["[`a`](https://e.com)", "[«`a`»](https://e.com)"],
  ["| `a` | b |\n|-|-|\n| `c | d` |", "| «`a`» | b |\n|-|-|\n| `c | d` |"],
])("finds the code in %j", (markdown, marked) => {
  expect(mapMarkdown(markdown, { code: (source) => `«${source}»` })).toBe(marked);
});

test.each([
  "\\`<!here>`",
  "`a\n\n<!here>`",
  "``<!here>`",
  "[a](b`c) <!here> `",
  "<https://e.com/`> <!here> `",
])("is not fooled into taking %j for code", (markdown) => {
  expect(mapMarkdown(markdown, { prose: (source) => source.replace("<!here>", "") })).not.toContain(
    "<!here>",
  );
});

test("every character goes through exactly one function, in order", () => {
  const pieces = fc.array(fc.constantFrom(..."`~|->[]()!\\ \t\n\r\0a", "```", "\n|-|\n", "](b)"), {
    maxLength: 60,
    size: "max",
  });
  fc.assert(
    fc.property(pieces, (parts) => {
      const markdown = parts.join("");
      const upper = (source) => source.toUpperCase();
      expect(mapMarkdown(markdown, {})).toBe(markdown);
      expect(mapMarkdown(markdown, { prose: upper, code: upper })).toBe(upper(markdown));
    }),
    { seed: 4521, numRuns: 1000 },
  );
});
