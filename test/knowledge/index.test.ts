import { once } from "node:events";
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { syncFiles } from "../../src/knowledge/files.js";
import { IndexFile } from "../../src/knowledge/index-file.js";
import { scan } from "../../src/knowledge/scan.js";
import { Database } from "../../src/store/sqlite/database.js";
import { folderWith, writeFiles } from "../config/support.js";
import { startOpenAI } from "../support/openai/index.js";
import { botWith, GENERAL, HR, open } from "./support.js";

it("finds passages by their words, and names the files that it cannot read", async () => {
  const { knowledge, find, logged } = open(
    botWith({
      "refunds.md":
        "---\ntitle: Money\nurl: https://wiki.example/r\n---\n# Policy\n## Damage\nWe refunded it.",
      "menu.txt": "Le café de la Straße, in Łódź. Ask IT.",
      "e42.txt": "ERR_CONN_42 means that the line dropped.",
      "e43.txt": "ERR_CONN_43 means that 42 tries failed.",
      "zh.txt": "绿茶退款需要三天。",
      "ja.txt": "パスワードを変更してください。",
      "ko.txt": "환불은 영업일 기준입니다.",
      "travel/page.HTML": "<h1>Trains</h1><p>Second class.</p>",
      "broken.pdf": "%PDF-1.7 and no more",
      "sheet.ods": "PK",
      "logo.png": "picture",
      ".git/notes.md": "refund",
    }),
  );
  expect(knowledge.hasDocuments()).toBe(true);
  const { documents, problems } = await knowledge.indexed();
  expect(documents).toBe(8);
  expect(problems).toEqual([
    { file: "broken.pdf", reason: expect.stringContaining("damaged") },
    { file: "sheet.ods", reason: expect.stringContaining("unsupported") },
  ]);
  await knowledge.indexed();
  expect(logged).toMatchObject(problems);

  expect(await knowledge.search("What's refunding?", { limit: 5 })).toEqual([
    {
      file: "refunds.md",
      title: "Money",
      headings: ["Policy", "Damage"],
      url: "https://wiki.example/r",
      text: "We refunded it.",
    },
  ]);
  const expected = {
    "refunds.md": ["damaged", 'body:"refund* NOT (', "ＲＥＦＵＮＤ\0"],
    "menu.txt": ["CAFE", "strasse", "lodz", "IT"],
    "e42.txt": ["ERR_CONN_42", "err_conn_42?"],
    "zh.txt": ["怎么退款", "茶"],
    "ja.txt": ["ﾊﾟｽﾜｰﾄﾞ"],
    "ko.txt": ["환불을"],
    "travel/page.HTML": ["train", "travel"],
  };
  for (const [file, queries] of Object.entries(expected)) {
    for (const query of queries) expect(await find(query), query).toEqual([file]);
  }
  for (const query of ["", "what is it", "isn't it", "zeppelin", "ERR_CONN_44", '" * -']) {
    expect(await find(query), query).toEqual([]);
  }
  await expect(knowledge.search("refund", { limit: 1, signal: AbortSignal.abort() })).rejects.toThrow(
    "aborted",
  );
});

it("deleted file: it leaves the index, which follows the folder from before it exists", async () => {
  const folder = folderWith();
  const { knowledge, find } = open(folder);
  expect(await knowledge.indexed()).toEqual({ documents: 0, problems: [] });
  expect([knowledge.hasDocuments(), await find("oolong"), readdirSync(folder)]).toEqual([false, [], []]);

  writeFiles(folder, { "knowledge/a.md": "oolong", "knowledge/b.md": "oolong" });
  await expect.poll(() => find("oolong")).toEqual(["a.md", "b.md"]);
  writeFiles(folder, { "knowledge/a.md": "sencha" });
  rmSync(join(folder, "knowledge/b.md"));
  await expect.poll(() => find("sencha")).toEqual(["a.md"]);
  expect(await find("oolong")).toEqual([]);

  rmSync(join(folder, "knowledge"), { recursive: true });
  await knowledge.indexed();
  expect([knowledge.hasDocuments(), await find("sencha")]).toEqual([false, []]);
});

it("follows deletions and edits while it works through slow files", async () => {
  const folder = botWith({ "gone.md": "old", "kept.md": "old", "a.html": "a", "b.html": "b", "c.html": "c" });
  const index = new IndexFile(folder);
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => {
    vi.useRealTimers();
    return index.close();
  });
  await syncFiles(index, join(folder, "knowledge"), (done) => {
    if (done !== 3) return;
    for (const name of ["gone.md", "c.html"]) rmSync(join(folder, "knowledge", name));
    writeFiles(folder, { "knowledge/kept.md": "new" });
    vi.advanceTimersByTime(1000);
  });
  const rows = await index.read((sql) =>
    sql.all("SELECT path, text FROM documents d LEFT JOIN chunks ON document = d.id ORDER BY path"),
  );
  expect(rows).toEqual([
    { path: "a.html", text: "a" },
    { path: "b.html", text: "b" },
    { path: "kept.md", text: "new" },
  ]);
});

// Other systems' file systems allow neither name.
it.runIf(process.platform === "linux")("names a file whose name is doubled or not UTF-8", async () => {
  const folder = botWith({ "caf\u00e9.md": "oolong", "cafe\u0301.md": "oolong", "tea.md": "oolong" });
  const root = Buffer.from(join(folder, "knowledge/"));
  writeFileSync(Buffer.concat([root, Buffer.from("B\xfcro.md", "latin1")]), "oolong");
  const { knowledge, find } = open(folder);
  expect((await knowledge.indexed()).problems.map(({ reason }) => reason)).toEqual([
    "B\uFFFDro.md has a name that is not UTF-8. Rename it.",
    "café.md is the name of two files, and only one is read. Rename or delete one.",
  ]);
  expect((await find("oolong")).sort()).toEqual(["café.md", "tea.md"]);
});

it("finds a word that is hyphenated at the end of a line, whole or by its parts", async () => {
  const { knowledge, find } = open(botWith({ "a.txt": "Costs are reim-\nbursed by self-\nservice." }));
  await knowledge.indexed();
  expect([await find("reimbursed"), await find("service")]).toEqual([["a.txt"], ["a.txt"]]);
});

it("restricts a single file that is listed as a folder", async () => {
  const settings = parseSettings("knowledge: {folders: {team/pay.md: {channels: [hr]}}}");
  const folder = botWith({ "team/pay.md": "salary", "team/pay.mdx": "salary" });
  const { knowledge, find } = open(folder, { settings });
  await knowledge.indexed();
  expect(await find("salary", GENERAL)).toEqual(["team/pay.mdx"]);
  expect(await find("salary", HR)).toHaveLength(2);
  await expect(knowledge.remove("team/pay.md", GENERAL)).rejects.toThrow("can see no document");
});

it("parses nothing again on an unchanged start, and rebuilds an older, damaged or deleted index", async () => {
  const folder = botWith({ "a.md": "oolong", "empty.md": "" });
  const data = join(folder, "data/knowledge");
  const garbage = "not a database ".repeat(99);
  writeFiles(data, { "index-1.db": "older", "index-2.db": garbage, "index-4.db": garbage });
  const first = open(folder);
  const summary = await first.knowledge.indexed();
  expect([summary.documents, readdirSync(data).filter((name) => name.endsWith(".db"))]).toEqual([
    1,
    ["index-4.db"],
  ]);
  expect(first.progress).toContainEqual({ stage: "reading", done: 2, total: 2 });
  await first.knowledge.close();

  utimesSync(join(folder, "knowledge/a.md"), 1, 1);
  const second = open(folder);
  expect(await second.knowledge.indexed()).toEqual(summary);
  expect([await second.find("oolong"), second.progress]).toEqual([["a.md"], []]);

  renameSync(data, `${data}-gone`);
  await second.knowledge.indexed();
  expect(await second.find("oolong")).toEqual(["a.md"]);

  const database = Database.open(join(data, "index-4.db"));
  await database.write((sql) => sql.run("UPDATE chunks SET text = CAST(x'fffe' AS TEXT)"));
  await database.close();
  await expect
    .poll(() => second.knowledge.search("oolong", { limit: 1 }))
    .toMatchObject([{ text: "oolong" }]);
});

it("keeps a restricted folder from other channels, whatever links lead in or out", async () => {
  const crowd = Array.from({ length: 8100 }, (_, n) => `# ${n}\ncommon`).join("\n");
  const folder = botWith({
    "HR/pay.md": "salary rare common",
    "shared/review.md": "salary",
    "open.md": "salary",
    "crowd.md": crowd,
  });
  writeFiles(folder, { "outside.md": "salary" });
  const link = (path: string, target: string) => symlinkSync(target, join(folder, "knowledge", path));
  link("a.md", "HR/pay.md");
  link("people", "HR");
  link("HR/reviews", "../shared");
  link("HR/up", "..");
  link("leak.md", "../outside.md");
  link("lost.md", "nowhere.md");
  const { knowledge, find } = open(folder);
  const { problems } = await knowledge.indexed();

  expect(problems.map(({ file }) => file)).toEqual(expect.arrayContaining(["HR/up", "leak.md", "lost.md"]));
  expect((await find("salary", HR)).sort()).toEqual(["HR/pay.md", "open.md", "shared/review.md"]);
  expect(await find("salary", GENERAL, 1)).toEqual(["open.md"]);
  expect(await find("salary", GENERAL)).toEqual(["open.md"]);
  // A word as common as this one is scored last, and must still answer when the rare one is out of sight.
  expect(await find("rare common", HR, 1)).toEqual(["HR/pay.md"]);
  expect(await find("rare common", GENERAL, 1)).toEqual(["crowd.md"]);
});

it("reads a folder that is mounted as Kubernetes mounts one", () => {
  const folder = botWith({ "..2030/hr/pay.md": "salary" });
  symlinkSync("..2030", join(folder, "knowledge/..data"));
  symlinkSync("..data/hr", join(folder, "knowledge/hr"));
  expect(scan(join(folder, "knowledge"))).toMatchObject({ files: [{ path: "hr/pay.md" }], problems: [] });
});

it("oversized chunk: it is embedded in parts, once, and keywords answer whatever the server does", async () => {
  const server = await startOpenAI();
  onTestFinished(() => server.close());
  const meaning = (text: string) =>
    [/car|vehicle/, /tea/, /zeppelin/, /test/].map((topic) => (topic.test(text) ? 1 : 0.01));
  server.embed = (texts) =>
    texts.some((text) => text.includes("poison"))
      ? { status: 400, error: { message: "No." } }
      : texts.map(meaning);
  const folder = botWith({
    "parking.md": "Leave the car outside.",
    "hr/fleet.md": "Directors get a car.",
    "long.md": `# All\n${Array.from({ length: 3600 }, (_, n) => `Brew tea ${n}.`).join(" ")}`,
    "odd.md": "poison",
  });
  const embeddings = { baseUrl: server.url, model: "one" };
  const { knowledge, find, logged } = open(folder, { embeddings });
  await knowledge.indexed();
  expect(server.violations).toEqual([]);
  expect(logged).toMatchObject([{ file: "odd.md" }]);
  expect(await find("vehicle", GENERAL)).toEqual(["parking.md"]);
  expect(await find("vehicle for directors", HR)).toEqual(["hr/fleet.md", "parking.md"]);
  expect(await find("zeppelin")).toEqual([]);

  server.embedded.length = 0;
  mkdirSync(join(folder, "knowledge/moved"));
  renameSync(join(folder, "knowledge/parking.md"), join(folder, "knowledge/moved/parking.md"));
  writeFileSync(join(folder, "knowledge/new.md"), "Green tea.");
  await knowledge.indexed();
  expect(server.embedded).toEqual(["new\n\nGreen tea."]);
  expect(await find("vehicle", GENERAL)).toEqual(["moved/parking.md"]);

  expect(await find("poison")).toEqual(["odd.md"]);
  server.embed = () => ({ status: 500, error: { message: "Down." } });
  server.embedded.length = 0;
  const other = open(folder, { embeddings: { ...embeddings, model: "two" } });
  await other.knowledge.indexed();
  expect(server.embedded).toContain("fleet\n\nDirectors get a car.");
  expect(await other.find("directors")).toEqual(["hr/fleet.md"]);
});

it("answers by keywords while the embedding server hangs", async () => {
  const silent = createServer().listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => silent.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(silent.address() as AddressInfo).port}/v1`;
  const { find } = open(botWith({ "a.md": "oolong" }), { embeddings: { baseUrl, model: "one" } });
  await expect.poll(() => find("oolong")).toEqual(["a.md"]);
});
