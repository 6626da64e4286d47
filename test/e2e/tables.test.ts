import { expect, it } from "vitest";
import { estimateTokens } from "../../src/agent/memory/tokens.js";
import { defineTool, z } from "../../src/index.js";
import type { Asked } from "../support/openai/types.js";
import { allText, call, calls, lastText, stage, toolResults } from "../support/scene.js";
import { makeWorkbook, makeZipBomb, XLSX_TYPE } from "../support/workbook.js";

const HEADER = ["order", "region", "amount"];
const SALES = Array.from({ length: 5000 }, (_, at) => [
  at + 1,
  at % 2 ? "South" : "North",
  (at * 7 + 1) / 100,
]);
const TOTALS = '["North",437350]\n["South",437525]';
const BY_REGION = "SELECT region, sum(amount) FROM sales GROUP BY 1";
const csv = (name: string, text: string) => ({ name, mimeType: "text/csv", bytes: Buffer.from(text) });
const xlsx = (name: string, bytes: Buffer) => ({ name, mimeType: XLSX_TYPE, bytes });
const tokensOf = (asked: Asked | undefined) => estimateTokens(JSON.stringify(asked?.body));
const query = (sql: string) => call("query_table", { sql });

it("totals 5,000 rows of CSV and of XLSX in a few tokens, in that conversation alone", async () => {
  const scene = await stage();
  const { chat, alice, support, ai } = scene;
  for (const file of [
    csv("Sales.csv", [HEADER, ...SALES].join("\n")),
    xlsx("sales.xlsx", makeWorkbook({ Data: [HEADER, ...SALES] })),
  ]) {
    scene.script(query(BY_REGION), "Added.");
    await scene.see(await chat.mention(alice, support, "total by region", { files: [file] }), "Added.");
    expect(allText(ai.requests.at(-2))).toContain("Table sales, 5,000 rows");
    expect(lastText(ai.requests.at(-1) ?? expect.fail())).toContain(TOTALS);
  }
  scene.script(query(BY_REGION), "Hello.");
  await scene.see(await chat.mention(alice, scene.ops, "hi"), "Hello.");
  const [first, second, third, fourth, greeting, refused] = ai.requests;
  expect(JSON.stringify(greeting?.body)).not.toMatch(/query_table|"chart"|"sql"/);
  expect(toolResults(refused)).toEqual([expect.stringContaining('no tool "query_table"')]);
  for (const pair of [
    [first, second],
    [third, fourth],
  ]) {
    expect(tokensOf(pair[0]) + tokensOf(pair[1]) - 2 * tokensOf(greeting)).toBeLessThan(5000);
  }
});

it("names sheets and namesakes apart, refuses a zip bomb, and attaches a query's rows", async () => {
  const scene = await stage();
  const book = makeWorkbook({
    "Q1 2026": [
      ["id", "n"],
      ["007", 1],
    ],
    Notes: [["text"], ["=1+1"]],
  });
  const files = [
    xlsx("plan.xlsx", book),
    xlsx("bomb.xlsx", makeZipBomb()),
    csv("a.csv", "n\n1"),
    csv("a.tsv", "n\n2"),
  ];
  scene.script((asked) => {
    const [one, other] = allText(asked).match(/(?<=Table )a_\w{4}/g) ?? [];
    const sql = `SELECT id, text, x.n + y.n AS sum FROM plan_q1_2026, plan_notes, ${one} x, ${other} y`;
    return call("attach_file", { name: "out.csv", sql });
  }, "Attached.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "merge these", { files });
  await scene.see(thread, "Attached.");
  await scene.see(thread, /bomb\.xlsx unpacks to more than 200 MB/);
  const [file] = scene.chat.messages(thread).flatMap(({ files }) => files);
  expect(file?.text.replace("\ufeff", "")).toBe(`"id","text","sum"\r\n"'007","'=1+1",3\r\n`);
});

it("shows a short list whole and a long one by its outline, and keeps both as tables", async () => {
  const records = SALES.map(([order, region, amount]) => ({ order, region, amount }));
  const sales = defineTool({
    name: "sales",
    description: "Sales.",
    effect: "read",
    schema: z.object({ count: z.int() }),
    execute: ({ count }) => ({ items: records.slice(0, count) }),
  });
  const scene = await stage({ tools: [sales] });
  scene.script(
    call("sales", { count: 3 }),
    call("sales", { count: 5000 }),
    (asked) =>
      calls(
        ["query_table", { sql: BY_REGION }],
        ["query_table", { sql: `SELECT count(*) FROM ${/sales_\w{4}/.exec(allText(asked))}` }],
        ["query_table", { sql: "SELECT * FROM sales" }],
      ),
    "Done.",
  );
  await scene.see(await scene.chat.dm(scene.alice, "totals"), "Done.");
  const [short, long = "", totals, count, all] = toolResults(scene.ai.requests.at(-1));
  expect(short).toContain(JSON.stringify({ items: records.slice(0, 3) }));
  expect(long).toMatch(/read_result.*Table sales, 5,000 rows: "order" integer, region text, amount number/s);
  expect(estimateTokens(long)).toBeLessThan(1000);
  expect(totals).toContain(TOTALS);
  expect(count).toContain("[3]");
  expect(all).toContain("Only the first 200 rows");
});

it("lets a channel query only the documents that it may search", async () => {
  const scene = await stage({
    yaml: "knowledge: {folders: {hr: {channels: [ops]}}}",
    files: {
      "knowledge/hr/pay.csv": "name;salary\nAda;1.200,50\nTom;900,25\n",
      "knowledge/prices.csv": "item,price\nteapot,80\n",
    },
  });
  const ask = async (channel: string) => {
    scene.script(
      calls(
        ["query_table", { sql: "SELECT sum(salary) FROM pay" }],
        ["search_knowledge", { query: "teapot" }],
      ),
      "Done.",
    );
    await scene.see(await scene.chat.mention(scene.alice, channel, "payroll?"), "Done.");
    return toolResults(scene.ai.requests.at(-1));
  };
  expect(await ask(scene.ops)).toEqual([
    expect.stringContaining("[2100.75]"),
    expect.stringContaining("Table prices, 1 row: item text, price integer"),
  ]);
  const [refusal] = await ask(scene.support);
  expect(refusal).toMatch(/no such table: pay.*Table prices/s);
  expect(refusal).not.toContain("salary");
});

it("gives the rows as text where queries are turned off", async () => {
  const scene = await stage({ yaml: "tools: {query_table: {enabled: false}}" });
  await scene.see(
    await scene.chat.dm(scene.alice, "read", { files: [csv("a.csv", "item,price\ntea,5")] }),
    "OK",
  );
  expect(allText(scene.ai.requests[0])).toContain("item: tea | price: 5");
});

/** What `sql` gives after a tool has answered with each of these in turn, and what the model got of the last. */
async function afterAnswers(answers: string[], sql: string) {
  const report = defineTool({
    name: "report",
    description: "Report.",
    effect: "read",
    schema: z.object({ at: z.int() }),
    execute: ({ at }) => answers[at],
  });
  const scene = await stage({ tools: [report] });
  scene.script(...answers.map((_, at) => call("report", { at })), query(sql), "Done.");
  await scene.see(await scene.chat.dm(scene.alice, "report"), "Done.");
  return toolResults(scene.ai.requests.at(-1)).slice(-2);
}

it.each(['{"rows":[]}', "Nothing was sold."])(
  "empties a tool's table when it next gives %s",
  async (next) => {
    const [result, found] = await afterAnswers(['[{"n":5}]', next], "SELECT count(n) FROM report");
    expect(result).toMatch(/Table report is empty.*earlier rows are in report_\w{4}/);
    expect(found).toMatch(/Table report is empty.*\[0\]/s);
  },
);

it.each([
  ['HTTP 200 OK\nitem,n\n"tea, green",5\ncup,7', "Table report, 2 rows", "[12]"],
  ['{"errors":[{"at":1}],"data":[{"n":5},{"n":7}]}', "longest list, data. Not in it: errors (1)", "[12]"],
  [
    '[{"n":5},\n[About 9 bytes are over the limit, and not kept.]\n{"n":7}]',
    "cut at the size limit",
    "no tool",
  ],
  ["Hello, Ann\nBye, Ann", "Bye, Ann", "no tool"],
])("makes a table of %j, or says why not", async (answer, said, sum) => {
  expect(await afterAnswers([answer], "SELECT sum(n) FROM report")).toEqual([
    expect.stringContaining(said),
    expect.stringContaining(sum),
  ]);
});
