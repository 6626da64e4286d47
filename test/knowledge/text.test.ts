import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { chunkDocument } from "../../src/knowledge/chunks.js";
import { closedFolders, isOpen, scopeOf } from "../../src/knowledge/visibility.js";
import { ToolIndex } from "../../src/tools/search.js";
import { placeNamed } from "./support.js";

const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: "binary", maxLength: 2 }),
    fc.constantFrom(...'"*^:()-_ \0\ud800', "NEAR", "OR"),
  ),
});

describe("chunks", () => {
  const textsOf = (text: string) =>
    chunkDocument("a.md", { sections: [{ headings: [], text }] }).chunks.map((chunk) => chunk.text);

  it("oversized chunk: any text is cut to the limit, and none is lost or broken", () => {
    const unit = fc.constantFrom("word ", "x", "茶", "😀", ". ", "\n", "\n\n", "。");
    const text = fc
      .array(fc.tuple(unit, fc.nat(1500)))
      .map((runs) => runs.map(([s, n]) => s.repeat(n)).join(""));
    fc.assert(
      fc.property(text, (whole) => {
        const pieces = textsOf(whole);
        expect(
          pieces.filter((piece) => !piece || Buffer.byteLength(piece) > 2000 || /\p{Cs}/u.test(piece)),
        ).toEqual([]);
        expect(pieces.join("").replace(/\s/g, "")).toBe(whole.replace(/\s/g, ""));
      }),
      { numRuns: 50 },
    );
  });

  it("cuts between paragraphs, and leaves no scrap at the end", () => {
    const paragraph = "Steep the leaves. ".repeat(27).trim();
    const pair = `${paragraph}\n\n${paragraph}`;
    expect(
      textsOf(`${pair}\n\n${pair}\n\n${"Then pour. ".repeat(9).trim()}`).map((text) => text.length),
    ).toEqual([972, 1072]);
  });

  it("keeps the headings and the page, and takes a missing title from the top heading or the name", () => {
    const sections = [1, 2].map((page) => ({ headings: ["Care", "h".repeat(999)], page, text: "Dry\0it." }));
    expect(chunkDocument("guides/Iron pots.PDF", { sections })).toEqual({
      title: "Care",
      chunks: [1, 2].map((page) => ({ headings: ["Care", "h".repeat(200)], page, text: "Dry it." })),
    });
    sections.push({ headings: ["Prices"], page: 3, text: "High." });
    expect(chunkDocument("guides/Iron pots.PDF", { sections }).title).toBe("Iron pots");
  });
});

describe("visibility", () => {
  const settings = parseSettings(`
    knowledge:
      folders:
        HR: {channels: [hr, payroll, dm, "123456789012345678"]}
        hr/pay: {channels: [payroll, general]}
        Café: {channels: []}`);

  it.each([
    ["hr/a.md", placeNamed("HR"), true],
    ["hr/a.md", placeNamed("general"), false],
    ["Hr/deep/a.md", placeNamed("general"), false],
    ["hr/a.md", placeNamed(undefined), false],
    ["hr/a.md", placeNamed("dm"), false],
    ["hr/a.md", { ...placeNamed(undefined), direct: true }, true],
    ["hr/a.md", placeNamed(undefined, "123456789012345678"), true],
    ["hr/a.md", placeNamed("123456789012345678", "999999999999999999"), false],
    ["hr/pay/a.md", placeNamed("payroll"), true],
    ["hr/pay/a.md", placeNamed("hr"), false],
    ["hr/pay/a.md", placeNamed("general"), false],
    ["CAFE\u0301/a.md", placeNamed("hr"), false],
    ["hr-public/a.md", placeNamed("general"), true],
    ["other/hr/a.md", placeNamed("general"), true],
  ])("%s from %j: %s", (path, place, expected) => {
    expect(isOpen(scopeOf(path), closedFolders(settings, place))).toBe(expected);
  });
});

describe("tool search", () => {
  function tools() {
    const labels = { type: "array", items: { enum: ["urgent"], description: "Severity" } };
    const index = new ToolIndex([
      { name: "GitHub__listPullRequests", description: "", parameters: { type: "object" } },
      { name: "getHTTPStatus", description: "Checks whether a refund page is up.", parameters: {} },
      { name: "billing__refund", description: "Gives money back.", parameters: {} },
      {
        name: "create_issue",
        description: "新建工单",
        parameters: { properties: { labels, due_date: true } },
      },
      { name: "do", description: "", parameters: {} },
    ]);
    onTestFinished(() => index.close());
    return index;
  }

  it.each([
    ["pulling", ["GitHub__listPullRequests"]],
    ["github", ["GitHub__listPullRequests"]],
    ["http", ["getHTTPStatus"]],
    ["refunds", ["billing__refund", "getHTTPStatus"]],
    ["urgent", ["create_issue"]],
    ["severity", ["create_issue"]],
    ["dueDate", ["create_issue"]],
    ["工单", ["create_issue"]],
    ["do", ["do"]],
    ["what is the", []],
    ["object", []],
  ])("%s finds %j", (query, names) => {
    expect(tools().search(query)).toEqual(names);
  });

  it("takes no query for FTS syntax", () => {
    const index = tools();
    fc.assert(fc.property(anyText, (query) => index.search(`money ${query}`).includes("billing__refund")));
  });

  it("works with no tools, and refuses to search once closed", () => {
    const index = new ToolIndex([]);
    expect(index.search("refund")).toEqual([]);
    index.close();
    expect(() => index.search("refund")).toThrow("closed");
  });
});
