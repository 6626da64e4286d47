import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { readDocument, toText } from "../../../src/knowledge/readers/index.js";
import { makeDocx } from "../../support/documents.js";
import { makeNumberedDocx, makePptx, makeWorkbook, shape, slideTable } from "../../support/office.js";
import { allText, stage } from "../../support/scene.js";

describe("PPTX", () => {
  it("reads slides in their shown order, with titles, groups, tables and notes", async () => {
    const table = slideTable([
      ["Region", "Item"],
      ["North", "Tea"],
      ["^", "Rice"],
    ]);
    const bytes = makePptx([
      { shapes: [shape("Welcome"), shape("Q&amp;A", "ctrTitle"), shape("Acme", "ftr")], notes: "Smile" },
      { shapes: [] },
      { shapes: [shape("Stock", "title"), `<p:grpSp>${shape("Counted in May")}</p:grpSp>`, table] },
      { shapes: [shape("Old plan", "title")], hidden: true },
    ]);
    expect((await readDocument("a.pptx", bytes)).sections).toEqual([
      { page: 1, headings: ["Q&A"], text: "Welcome\n\nNotes: Smile" },
      {
        page: 3,
        headings: ["Stock"],
        text: "Counted in May\n\nRegion: North | Item: Tea\nRegion: North | Item: Rice",
      },
      { page: 4, headings: ["Old plan"], text: "(Hidden slide)\n\nOld plan" },
    ]);
  });

  it("reads numbered lines, struck-out words and a chart's values", async () => {
    const step = (runs: string) =>
      `<a:p><a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>${runs}</a:p>`;
    const run = (text: string, style = "") => `<a:r><a:rPr ${style}/><a:t>${text}</a:t></a:r>`;
    const steps = step(run("Pa") + run("ck")) + step(run("9", 'strike="sngStrike"') + run(" 7"));
    const points = (...values: [number, string][]) =>
      values.map(([at, v]) => `<pt idx="${at}"><v>${v}</v></pt>`).join("");
    const chart = `<ser><tx>${points([0, "Sales"])}</tx><cat>${points([0, "Q1"], [1, "Q2"])}</cat><val>${points([1, "8"])}</val></ser>`;
    expect(toText(await readDocument("a.pptx", makePptx([{ shapes: [shape(steps)], chart }])))).toBe(
      "[Page 1]\n\n3. Pack\n4. ~~9~~ 7\n\nSales | Q2: 8",
    );
  });

  it("is read as an attachment", async () => {
    const scene = await stage();
    scene.script((asked) => `Read: ${allText(asked).includes("Notes: Smile")}`);
    const bytes = makePptx([{ shapes: [shape("Welcome")], notes: "Smile" }]);
    const files = [{ name: "deck.pptx", mimeType: "application/octet-stream", bytes }];
    await scene.see(
      await scene.chat.mention(scene.alice, scene.support, "sum it up", { files }),
      "Read: true",
    );
  });

  it("refuses a zip bomb, an old file and one of another kind", async () => {
    const bomb = makePptx([{ shapes: [], chart: randomBytes(300_000).toString("hex") }]);
    bomb.writeUInt32LE(210 * 2 ** 20, bomb.lastIndexOf("PK\x01\x02") + 24);
    await expect(readDocument("a.pptx", bomb)).rejects.toThrow("zip bomb");
    await expect(readDocument("a.pptx", Buffer.from("d0cf11e0", "hex"))).rejects.toThrow("old .ppt format");
    for (const other of [makeDocx(["Hi"]), makeWorkbook({ a: [[1]] })]) {
      await expect(readDocument("a.pptx", other)).rejects.toThrow("is damaged");
    }
  });
});

it("reads each sheet of an XLSX file under its name", async () => {
  const bytes = makeWorkbook({
    Prices: [["Spring list"], [], ["Item", "Code", "Price"], ["Tea", "007", 1.5]],
    Empty: [],
    Notes: [["Ask Ann"]],
  });
  expect((await readDocument("a.xlsx", bytes)).sections).toEqual([
    { headings: ["Prices"], text: "Spring list\n\nItem: Tea | Code: 007 | Price: 1.5" },
    { headings: ["Notes"], text: "Ask Ann" },
  ]);
});

describe("Word's numbering", () => {
  const level = (at: number, format: string, text: string, more = "") =>
    `<w:lvl w:ilvl="${at}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/>${more}</w:lvl>`;
  const definition = (id: number, ...levels: string[]) =>
    `<w:abstractNum w:abstractNumId="${id}">${levels.join("")}</w:abstractNum>${list(id, id)}`;
  const list = (id: number, of: number, more = "") =>
    `<w:num w:numId="${id}"><w:abstractNumId w:val="${of}"/>${more}</w:num>`;
  const item = (id: number, at = 0) => `<w:numPr><w:ilvl w:val="${at}"/><w:numId w:val="${id}"/></w:numPr>`;
  const linesOf = async (...file: Parameters<typeof makeNumberedDocx>) =>
    toText(await readDocument("a.docx", makeNumberedDocx(...file)))
      .split(/\n+/)
      .join(" / ");
  const CLAUSES = definition(
    1,
    level(0, "decimal", "%1."),
    level(1, "decimal", "%1.%2"),
    level(2, "lowerLetter", "(%3)"),
  );

  it("goes on across paragraphs and bullets, and starts a level anew under each higher one", async () => {
    const lines = await linesOf(
      [
        ["A", item(1)],
        ["Prose"],
        ["B", item(1, 1)],
        ["C", item(1, 2)],
        ["Dot", item(2)],
        ["D", item(1, 2)],
        ["E", item(1)],
        ["F", item(1, 1)],
        ["G", item(1, 2)],
      ],
      CLAUSES + definition(2, level(0, "bullet", "o")),
    );
    expect(lines).toBe("1. A / Prose / 1.1 B / (a) C / - Dot / (b) D / 2. E / 2.1 F / (a) G");
  });

  it("restarts only where a list says so, and does not count a deleted paragraph", async () => {
    const restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>';
    const lines = await linesOf(
      [
        ["A", item(1)],
        ["", `${item(1)}<w:rPr><w:del/></w:rPr>`],
        ["B", item(2)],
        ["C", item(3)],
        ["D", item(3)],
      ],
      CLAUSES + list(2, 1) + list(3, 1, restart),
    );
    expect(lines).toBe("1. A / 2. B / 7. C / 8. D");
  });

  it("numbers by style, headings too, in the list's own formats", async () => {
    const style = (id: string, more: string) =>
      `<w:style w:type="paragraph" w:styleId="${id}"><w:name w:val="${id}"/>${more}</w:style>`;
    const styled = (id: string) => `<w:pStyle w:val="${id}"/>`;
    const lines = await linesOf(
      [
        ["A", styled("Heading1")],
        ["B", styled("Clause")],
        ["C", styled("Heading1")],
        ["D", styled("Clause")],
        ["E", styled("Clause") + item(0)],
        ["F", item(2)],
      ],
      definition(
        1,
        level(0, "upperRoman", "Art. %1 &amp;"),
        level(1, "decimal", "%1.%2", '<w:pStyle w:val="Clause"/><w:isLgl/><w:lvlRestart w:val="0"/>'),
      ) + definition(2, level(0, "chineseCounting", "第%1条")),
      style("Heading1", `<w:pPr>${item(1)}</w:pPr>`) + style("Clause", '<w:basedOn w:val="Heading1"/>'),
    );
    expect(lines).toBe("# Art. I & A / 1.1 B / # Art. II & C / 2.2 D / E / 第一条 F");
  });
});
