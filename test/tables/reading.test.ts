import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readSheets } from "../../src/knowledge/readers/sheets.js";
import { doubtsOf } from "../../src/tables/doubts.js";
import { batchesOf } from "../../src/tables/packing.js";
import { exactly } from "../../src/tables/query/exact.js";
import { readTables } from "../../src/tables/read/files.js";
import { readRecords } from "../../src/tables/read/records.js";
import type { PackedTable } from "../../src/tables/table.js";
import { writeRows } from "../../src/tables/write.js";
import { makeWorkbook, makeZipBomb, withClaimedSize } from "../support/workbook.js";

function opened(table: PackedTable | undefined) {
  const { outline, bytes } = table ?? expect.fail("no table");
  return {
    ...outline,
    names: outline.columns.map(({ name }) => name),
    rows: batchesOf(bytes).flatMap((batch) => JSON.parse(batch) as unknown[][]),
    doubts: doubtsOf(outline).join("\n"),
  };
}
const read = (content: string | Uint8Array) =>
  opened(readTables({ name: "t.csv", bytes: Buffer.from(content) })[0]);
const column = (name: string, ...values: string[]) => {
  const { rows, doubts, columns } = read(
    [`key\t${name}`, ...values.map((value, at) => `k${at}\t${value}`)].join("\n"),
  );
  return { values: rows.map((row) => row[1]), doubts, type: columns[1]?.type };
};

describe("the same table, saved in other ways", () => {
  const ROWS = [
    ["007", "2026-03-04", "North", 1234.5],
    ["012", "2026-03-15", "South", -80.1],
    ["345", "2026-04-01", "North", 0.2],
  ];
  const PLAIN = `id,date,region,amount\n${ROWS.join("\n")}\n`;
  const sheet = (offset: number) => [
    ["Sales"],
    [],
    ["id", "date", "region", "amount"],
    [
      { value: 7, format: "000" },
      { value: 46085 - offset, format: "dd/mm/yyyy" },
      "North",
      { value: 1234.5, format: '[Red]#,##0.00 "USD"' },
    ],
    ["012", { value: 46096 - offset, format: "[$-409]mmm d, yy" }, "South", -80.1],
    [
      "345",
      { value: 46113 - offset, format: "yyyy-mm-dd" },
      "North",
      { xml: "><f>0.3-0.1</f><v>0.19999999999999998</v>" },
    ],
    ["Total", null, null, { xml: "><f>SUM(D4:D6)</f><v>1154.6</v>" }],
  ];

  it.each(
    Object.entries({
      plainly: PLAIN,
      "as UTF-16 with tabs": Buffer.from(
        `\ufeff${PLAIN.replaceAll(",", "\t").replaceAll("\n", "\r\n")}`,
        "utf16le",
      ),
      "in German":
        "Umsatz 2026;;;\n;;;\nid;date;region;amount\n007;04.03.2026;North;1.234,50 €\n012;15.03.2026;South;-80,10 €\n345;01.04.2026;North;0,20 €\nSumme;;;1.154,60 €\n",
      "by an accountant":
        'id,date,region,amount\n="007",3/4/2026,North,"$1,234.50"\n="012",3/15/2026,South,($80.10)\n345,4/1/2026,North ,$0.20\n,,,"$1,154.60"\n\nSource: the ledger\n',
      "in French":
        "sep=;\nid;date;region;amount\n007;4 mars 2026;North;1\u202f234,5\n012;15 mars 2026;South;−80,1\n345;1 avril 2026;North;0,2\n",
      "in pages, with subtotals":
        'id,date,region,amount\n007,4-Mar-2026,North,1\'234.50\n012,15-Mar-2026,South,80.10-\nMarch total,,,1154.40\nid,date,region,amount\n345,"Apr 1, 2026",North,.2\nGrand Total,,,1154.60\n',
      "in a code block": `\`\`\`csv\n${PLAIN}\`\`\`\n`,
      "as XLSX": makeWorkbook({ Sales: sheet(0) }),
      "as XLSX from 1904": makeWorkbook({ Sales: sheet(1462) }, { is1904: true }),
    }),
  )("%s", (_way, content) => {
    expect(read(content)).toMatchObject({ names: ["id", "date", "region", "amount"], rows: ROWS });
  });
});

it.each([
  ["amount", ["1,234", "2,500"], [1234, 2500], 'ambiguous: "1,234" is read as 1234, but may mean 1.234'],
  ["amount", ["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5], "mixes decimal points and commas"],
  ["amount", ["$5", "€7"], [5, 7], "mixes $ and €"],
  [
    "amount",
    ["5", "pending", "#N/A", "7"],
    [5, null, null, 7],
    '2 values that cannot be read as numbers: "pending", "#N/A"',
  ],
  ["weight", ["1,200 kg", "3 kg"], ["1,200 kg", "3 kg"], "sums of it are wrong"],
  ["share", ["5%", "12.5%"], [0.05, 0.125], "fractions"],
  ["date", ["03/04/2026", "05/06/2026"], ["03/04/2026", "05/06/2026"], "may have the day or the month first"],
  [
    "date",
    ["13/04/2026", "04/13/2026", "03/04/2026"],
    ["13/04/2026", "04/13/2026", "03/04/2026"],
    "ambiguous",
  ],
  ["Order date", ["46085", "46085.5"], ["2026-03-04", "2026-03-04 12:00:00"], "Excel's dates"],
  ["id", ["7.31235E+18"], ["7.31235E+18"], "has rounded ids"],
])("tells of the doubt in the %s %j", (name, cells, values, doubt) => {
  expect(column(name, ...cells)).toMatchObject({ values, doubts: expect.stringContaining(doubt) });
});

it.each([
  ["order", ["7312345678901234567", "12"], ["7312345678901234567", "12"]],
  ["version", ["1.10", "1.2"], ["1.10", "1.2"]],
  ["item", ["TOP-10", "ALL-5"], ["TOP-10", "ALL-5"]],
  ["amount", ["1,234", "2,5", "05"], [1.234, 2.5, 5]],
  ["amount", ["1,23,456.50", "USD 5", "1e3"], [123456.5, 5, 1000]],
  ["sales per day", ["46085"], [46085]],
  [
    "when",
    ["3/14/2026 1:05 PM", "2026-03-04T10:00:00+0200"],
    ["2026-03-14 13:05:00", "2026-03-04 10:00:00+02:00"],
  ],
])("has no doubt of the %s %j", (name, cells, values) => {
  expect(column(name, ...cells)).toMatchObject({ values, doubts: "" });
});

it("gives both readings of an ambiguous date", () => {
  expect(read("day,n\n03/04/2026,1\n")).toMatchObject({
    names: ["day", "day_dmy", "day_mdy", "n"],
    rows: [["03/04/2026", "2026-04-03", "2026-03-04", 1]],
  });
});

it("keeps a firm named Total, and tells of a total that is left out or wrong", () => {
  expect(
    read("firm,city,sales\nShell,London,5\nTotal,Paris,7\nTotal Wine,Miami,2\nBP,London,3").rowCount,
  ).toBe(4);
  expect(read("id,item,n\n1,Tea,10\n2,Cup,7\n3,Total Gym,55\n4,Pot,1").rowCount).toBe(4);
  expect(read("id,n,amount\n1,1,4.5\n2,1,3\n3,,9").rowCount).toBe(3);
  expect(read("firm,sales\nShell,5\nTotal,7\nBP,3").rowCount).toBe(3);
  expect(read("firm,sales\nA,5\nB,7\nTotal,13")).toMatchObject({
    rowCount: 2,
    doubts: expect.stringMatching(/Left out: 1 row of totals.*is not the sum/s),
  });
  expect(read("firm,sales\nA,5\nB,7\nC,1\nEveryone,13").doubts).toContain("may be a total");
});

it("names every column once, and tells of a missing header or a row that is too wide", () => {
  expect(read("a,A,,b\n1,2,3,4").names).toEqual(["a", "A_2", "column_3", "b"]);
  expect(read("x,1\ny,2")).toMatchObject({
    rowCount: 2,
    doubts: expect.stringContaining("No row reads as a header"),
  });
  expect(read("item,price\na,5\nb,1,200\nc,7").doubts).toContain("too few names for 1 row");
  expect(read("amount\n1,5\n2,25\n").rows).toEqual([[1.5], [2.25]]);
  expect(read("Shop,North\nYear,2026\n\nitem,price\ntea,5\n")).toMatchObject({
    names: ["item", "price"],
    remarks: ["Shop | North", "Year | 2026"],
  });
});

it("reads each sheet, merged labels, errors and formulas that were never calculated", () => {
  const rows = [
    ["region", "n"],
    ["North", 1],
    [null, { xml: 't="e"><v>#DIV/0!</v>' }],
    ["South", { xml: "><f>A1</f>" }],
  ];
  const after = '<mergeCells><mergeCell ref="A2:A3"/></mergeCells>';
  const tables = readTables({
    name: "t.xlsx",
    bytes: makeWorkbook({ One: rows, Empty: [], Two: [["a"], [1]] }, { after }),
  });
  expect(tables.map(({ sheet }) => sheet)).toEqual(["One", "Two"]);
  expect(opened(tables[0])).toMatchObject({
    rows: [
      ["North", 1],
      ["North", null],
      ["South", null],
    ],
    doubts: expect.stringMatching(/#DIV\/0!.*no stored values/),
  });
});

it.each([
  ["a zip bomb", makeZipBomb(), "more than 200 MB"],
  ["one that hides its size", withClaimedSize(makeWorkbook({ A: [["a"], [1], [2]] }), 60), "is damaged"],
  [
    "a cell that is far out",
    makeWorkbook({ A: [] }, { after: '<c r="ZZZZZZ1"><v>1</v></c>' }),
    "million cells",
  ],
  ["an old workbook", Buffer.from("d0cf11e0a1b11ae1", "hex"), "Save it as .xlsx"],
  ["an open quotation", 'a,b\n1,"two\n3,4\n', "never closed"],
])("refuses %s", (_kind, content, reason) => {
  expect(() => read(content)).toThrow(reason);
});

it.each([
  '[{"id":7312345678901234567,"to":{"city":"Oslo"},"n":1.5}]',
  'HTTP 200 OK\n{"next":null,"data":{"items":[{"id":7312345678901234567,"to":{"city":"Oslo"},"n":"1.50"}]}}\nwarning: slow',
])("finds the records in %s", (text) => {
  expect(opened(readRecords(text))).toMatchObject({
    names: ["id", "to_city", "n"],
    rows: [["7312345678901234567", "Oslo", 1.5]],
  });
});

it.each(["[1,2]", "[]", '[{"n":1}'])("makes no table of %s", (text) => {
  expect(readRecords(text)).toBeUndefined();
});

it("adds any amounts of money as a person would", () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: -1e9, max: 1e9 }), { maxLength: 6 }), (cents) => {
      const total = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0);
      const amounts = cents.map((each) => each / 100);
      const exact = exactly(
        [{ name: "a", type: "number", doubts: [], decimals: 2, magnitude: total(amounts.map(Math.abs)) }],
        false,
      );
      expect(exact(total(amounts))).toBe(total(cents) / 100);
    }),
  );
});

it("writes a workbook in which text stays text and numbers are numbers", async () => {
  const rows = [
    ["id", "note", "amount"],
    ["007", "=SUM(A1) <&>", -1.5],
    ["1E5", null, 3],
  ];
  expect(readSheets(await writeRows(rows, "xlsx"))[0]?.rows).toEqual(rows);
});

const sumOf = ({ rows }: { rows: unknown[][] }) => rows.reduce((sum, row) => sum + Number(row.at(-1)), 0);
const formula = (text: string, value: number) => ({ xml: `><f>${text}</f><v>${value}</v>` });

it.each(
  Object.entries({
    "with no label": "N,a,10\nN,b,21\n,,31\nS,c,5\n,,5\nW,d,2\nW,e,4\n,,6\n,,42",
    "named after their group": "a,Nord,10\nb,Nord,21\n,Nord Ergebnis,31\nc,Ost,11\n,Ost Ergebnis,11",
    "named All": "N,a,10\nN,b,21\nS,c,11\nAll,,42",
    "that a grand total skips": "N,a,10\nN,b,21\nN,both,31\nS,c,5\nS,d,6\nS,both,11\nTotal,,42",
    "that nest": "N,a,9\nN,b,1\n,,10\n,,10\nS,c,8\nS,d,3\n,,11\nS,e,20\nS,f,1\n,,21\n,,32\n,,42",
    "with notes under them": "N,a,10\nN,b,32\nTotal,,42\nAverage,,21\nPrior year,,40\n\nRate,,1.08",
    "that are chance": "N,a,7\nN,b,7\nN,c,14\nN,d,14\nTotal,,42",
  }),
)("counts each amount once beside totals %s", (_kind, rows) => {
  const table = read(`region,rep,amount\n${rows}`);
  expect([sumOf(table), table.doubts]).toEqual([42, expect.stringContaining("Left out")]);
});

it("names the rows that may be totals, and those that it takes for notes", () => {
  const lines =
    "A,1000\nB,500\nTotal revenue,1500\nCOGS,-600\nGross profit,900\nPay,-300\nRent,-100\nTotal opex,-400\nEBITDA,500";
  expect(read(`line,n\n${lines}`).doubts).toMatch(/2 rows of totals.*may be a total.*Gross profit.*EBITDA/s);
  expect(read("rep,n\na,1\nb,5\nTotal,6\nAverage,3")).toMatchObject({
    rowCount: 2,
    remarks: ["Average | 3"],
  });
  expect(read("rep,n\na,10\nb,20\nc,30\nd,5")).toMatchObject({
    rowCount: 4,
    doubts: expect.stringContaining("c | 30"),
  });
});

it("knows a total by its formula", () => {
  const rows = [
    ["rep", "n"],
    ["a", 10],
    ["b", 21],
    ["Team", formula("SUM(B2:B3)", 31)],
    ["c", formula("B2+1", 11)],
  ];
  expect(sumOf(read(makeWorkbook({ A: rows })))).toBe(42);
});

it("reads Swiss and accountants' amounts, and keeps codes apart", () => {
  expect(column("n", "CHF 1’234.50", "Fr. 12'000.–", "CHF-80.10")).toMatchObject({
    values: [1234.5, 12000, -80.1],
    doubts: "",
  });
  expect(column("n", "$ 5.00", "$ -")).toMatchObject({ values: [5, 0], doubts: "" });
  expect(column("Account", "4000.10", "4000.1").values).toEqual(["4000.10", "4000.1"]);
  expect(column("n", "4000.10", "4000.1").doubts).toMatch(/may be two codes.*n_text/);
});

it("tells of currencies in formats, formulas saved as 0 and hidden rows", () => {
  const rows = [
    ["firm", "amount", "tax"],
    ["DE", { value: 100, format: "[$€-407]#,##0.00" }, formula("B2*0.2", 0)],
    ["US", { value: 200, format: '"$"#,##0' }, formula("B3*0.2", 0)],
  ];
  expect(read(makeWorkbook({ A: rows }, { after: '<row r="3" hidden="1"/>' }))).toMatchObject({
    rows: [
      ["DE", 100, 0, "€"],
      ["US", 200, 0, "$"],
    ],
    doubts: expect.stringMatching(/1 row that the sheet hides.*in tax was saved as 0.*mixes € and \$/s),
  });
});

it("joins a header of two rows", () => {
  const rows = [
    ["Region", 2025, null, 2026],
    [null, "Actual", "Budget", "Actual", "Budget"],
    ["North", 1, 2, 3, 4],
  ];
  const after = '<mergeCells><mergeCell ref="A1:A2"/><mergeCell ref="B1:C1"/></mergeCells>';
  expect(read(makeWorkbook({ A: rows }, { after })).names).toEqual([
    "Region",
    "2025 Actual",
    "2025 Budget",
    "2026 Actual",
    "2026 Budget",
  ]);
});
