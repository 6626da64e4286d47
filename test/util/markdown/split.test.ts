import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { splitMarkdown } from "../../../src/util/markdown/split.js";

const parser = new MarkdownIt();
const numbered = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
const tokensOf = (markdown, type) => parser.parse(markdown, {}).filter((token) => token.type === type);
const codeOf = (markdown) =>
  tokensOf(markdown, "fence")
    .map((fence) => fence.content)
    .join("");

describe("borders", () => {
  test.each([
    ["text that fits", " a\r\n```\nb ", 10, [" a\r\n```\nb "]],
    ["nothing", "", 10, []],
    ["blank text", " \n\t".repeat(20), 10, []],
    ["blocks before lines", "one two\n\nthree\nfour five", 20, ["one two", "three\nfour five"]],
    ["lines before words", "one two\nthree four five", 20, ["one two", "three four five"]],
    ["words before letters", "aaa bbb ccc", 7, ["aaa bbb", "ccc"]],
    ["letters at last", "abcdefg", 3, ["abc", "def", "g"]],
    ["Japanese sentences", "はい。わかりました。", 8, ["はい。", "わかりました。"]],
    ["a heading with its text", "one two\n\n# Title\n\nthree four", 22, ["one two", "# Title\n\nthree four"]],
    ["a quote", "> one two three four", 12, ["> one two", "> three four"]],
    ["a dash that is no list", "one two three - four", 14, ["one two", "three - four"]],
    ["a long gap", `a${"\n".repeat(50)}b`, 10, ["a", "b"]],
  ])("%s", (_, markdown, limit, parts) => {
    expect(splitMarkdown(markdown, limit)).toEqual(parts);
  });

  test.each([
    "[the run book](https://example.com/r)",
    "`npm run build`",
    "<@U012AB3CD>",
    "&lt;",
    "👨‍👩‍👧‍👦",
    "🇸🇪",
    "👍🏽",
    "e\u0301",
  ])("keeps %s whole wherever the limit falls", (atom) => {
    for (let lead = 1; lead <= 50; lead++) {
      const parts = splitMarkdown(`${"x".repeat(lead)}${atom}${"y".repeat(50)}`, 50);
      expect(parts.filter((part) => part.includes(atom))).toHaveLength(1);
    }
  });

  test.each([0, 1, 2.5, Number.NaN])("refuses the limit %s", (limit) => {
    expect(() => splitMarkdown("text", limit)).toThrow(/at least 2/);
  });
});

describe("fences", () => {
  test("a 6,000-character code block is fenced, with its language, in every Discord message", () => {
    const code = numbered(240, (i) => `  total += price(${i}) * 2;`);
    const parts = splitMarkdown(`\`\`\`python\n${code}\n\`\`\``, 2000);
    expect(code.length).toBeGreaterThan(6000);
    expect(parts).toHaveLength(4);
    for (const part of parts) {
      expect(part.length).toBeLessThanOrEqual(2000);
      expect(part).toMatch(/^```python\n[^`]+\n```$/);
    }
    expect(parts.map(codeOf).join("")).toBe(`${code}\n`);
  });

  test.each([
    ["tildes", "", "", "~~~"],
    ["a longer fence", "", "", "`````"],
    ["an indented fence", "  ", "  ", "```"],
    ["a list", "1. ", "   ", "```"],
    ["a nested list", "- a\n  - b\n    ", "    ", "```"],
    ["a quote", "> ", "> ", "```"],
  ])("survives in %s, closed or not", (_, lead, margin, marker) => {
    const open = `${lead}${marker}js\n${numbered(30, (i) => `${margin}  line(${i});`)}`;
    for (const markdown of [open, `${open}\n${margin}${marker}`]) {
      const parts = splitMarkdown(markdown, 100);
      expect(parts.map(codeOf).join("")).toBe(`${numbered(30, (i) => `  line(${i});`)}\n`);
      for (const part of parts.filter(codeOf)) {
        expect(tokensOf(part, "fence").map((fence) => fence.info)).toEqual(["js"]);
        expect(part.endsWith(marker)).toBe(true);
      }
    }
  });

  test("a closing fence that is half written is completed", () => {
    const code = "```js\nrun();\nrun();\n```";
    expect(splitMarkdown(`An example follows.\n\n${code.slice(0, -1)}`, code.length)).toEqual([
      "An example follows.",
      code,
    ]);
  });

  test("one overlong line keeps every character", () => {
    const line = "let a = 1;  ".repeat(40);
    const parts = splitMarkdown(`\`\`\`js\n${line}\n\`\`\``, 60);
    expect(parts.map(codeOf).join("").replaceAll("\n", "")).toBe(line);
  });
});

describe("tables", () => {
  const header = "| id | note |\n|---|---|\n";

  test("each part repeats the header", () => {
    const rows = numbered(40, (i) => `| ${i} | fine |`);
    const parts = splitMarkdown(header + rows, 100);
    expect(parts.every((part) => part.startsWith(header))).toBe(true);
    expect(parts.map((part) => part.slice(header.length)).join("\n")).toBe(rows);
  });

  test("an overlong cell goes on in its own column", () => {
    const parts = splitMarkdown(`${header}| 1 | ${"word ".repeat(20)}|\n| 2 | fine |`, 100);
    expect(parts[1]).toBe(`${header}| | ${"word ".repeat(6)}|\n| 2 | fine |`);
  });
});

describe("properties", () => {
  const options = { seed: 4521, numRuns: 300 };
  const word = fc.constantFrom(
    "a",
    "word",
    "日本語",
    "👩‍👩‍👧",
    "`x = 1`",
    "[a b](https://e.com)",
    "<@U1>",
    "&lt;",
    "**b c**",
  );
  const line = fc.array(word, { minLength: 1, maxLength: 30, size: "max" }).map((words) => words.join(" "));
  const lines = (item) => fc.array(item, { minLength: 1, maxLength: 15, size: "max" });
  const fence = fc
    .tuple(
      fc.constantFrom(["", ""], ["- ", "  "], ["> ", "> "], ["1. x\n   - y\n     ", "     "]),
      fc.constantFrom("```", "~~~~"),
      lines(fc.constantFrom("run();", "", "    deep(1, 2, 3);", "# note", "| a |", "``")),
    )
    .map(([[lead, margin], marker, code]) => lead + [`${marker}js`, ...code, marker].join(`\n${margin}`));
  const block = fc.oneof(
    line,
    fence,
    lines(word).map((items) => items.map((item) => `- ${item}`).join("\n")),
    lines(word).map((cells) => `| H | H |\n|---|---|\n${cells.map((cell) => `| ${cell} | 1 |`).join("\n")}`),
  );
  const document = lines(block).map((blocks) => blocks.join("\n\n# Next\n\n"));
  const limit = fc.integer({ min: 80, max: 400 });
  const noise = fc
    .array(
      fc.constantFrom(
        ..."`~|->[]()<&;*\\ \t\n\rXY😀\u0301\u200d",
        "```",
        "\n```\n",
        "\n|-|-|\n",
        "1. ",
        "    ",
      ),
      {
        maxLength: 200,
        size: "max",
      },
    )
    .map((pieces) => pieces.join(""));

  test("any text gives parts that fit, are not blank and break no surrogate pair", () => {
    fc.assert(
      fc.property(noise, fc.integer({ min: 2, max: 80 }), (markdown, limit) => {
        const parts = splitMarkdown(markdown, limit);
        expect(parts.filter((part) => part.length > limit || !part.trim() || !part.isWellFormed())).toEqual(
          [],
        );
        const kept = parts.join("")[Symbol.iterator]();
        const lost = [...markdown.replace(/\s/g, "")].filter((char) => {
          for (const candidate of kept) if (candidate === char) return false;
          return true;
        });
        expect(lost).toEqual([]);
      }),
      { ...options, numRuns: 1000 },
    );
  });

  test("the parts render the same code, links, cells and words as the whole", () => {
    const rendered = (parts) => {
      const tokens = parts.flatMap((part) => parser.parse(part, {}));
      const inline = tokens.flatMap((token) => token.children ?? []);
      return {
        code: parts.map(codeOf).join(""),
        cells: tokens.filter((token) => token.type === "td_open").length,
        markup: inline.filter((token) => token.type !== "text").map((token) => token.type + token.content),
        words: inline.flatMap((token) => token.content.split(" ")).filter((text) => text && text !== "H"),
      };
    };
    fc.assert(
      fc.property(document, limit, (markdown, limit) => {
        expect(rendered(splitMarkdown(markdown, limit))).toEqual(rendered([markdown]));
      }),
      options,
    );
  });

  test("all parts but the last stay the same as the text grows", () => {
    fc.assert(
      fc.property(document, limit, fc.nat(), (markdown, limit, position) => {
        const early = splitMarkdown(markdown.slice(0, position % markdown.length), limit).slice(0, -1);
        expect(splitMarkdown(markdown, limit).slice(0, early.length)).toEqual(early);
      }),
      { ...options, seed: 7 },
    );
  });
});
