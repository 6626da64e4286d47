import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Database } from "../../src/store/sqlite/database.js";
import { makePptx, makeWorkbook, shape } from "../support/office.js";
import { startOpenAI } from "../support/openai/index.js";
import { botWith, open } from "./support.js";

/** As version 0.1.0 made it, with the hash that it gave the passage of `parking.md`. */
const RELEASED_VECTORS = `
CREATE TABLE vectors (
  hash TEXT NOT NULL, model TEXT NOT NULL, unused_since INTEGER, vector BLOB NOT NULL, UNIQUE (hash, model)
);
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2500)
INSERT INTO vectors SELECT n, 'one', NULL, vector8('[0, 1, 0]') FROM numbers;
INSERT INTO vectors VALUES ('FCBBZGCYeraRrfWitN2yi5', 'one', NULL, vector8('[1, 0, 0]'));
PRAGMA user_version`;

it.each([2, 3])("builds an index of version %d again, and keeps its vectors", async (version) => {
  const folder = botWith({
    "parking.md": "Leave the car outside.",
    "bills.md": "Die Rechnungen werden am Ende des Monats verschickt.",
  });
  const data = join(folder, "data/knowledge");
  mkdirSync(data, { recursive: true });
  const released = Database.open(join(data, `index-${version}.db`));
  await released.write((sql) => sql.script(`${RELEASED_VECTORS} = ${version}`));
  await released.close();
  const server = await startOpenAI();
  onTestFinished(() => server.close());
  server.embed = (texts) => texts.map((text) => (text === "vehicle" ? [1, 0, 0] : [0, 0, 1]));

  // Two replicas start at once, one of them with no embedding model.
  const plain = open(folder);
  const hybrid = open(folder, { embeddings: { baseUrl: server.url, model: "one" } });
  await Promise.all([plain.knowledge.indexed(), hybrid.knowledge.indexed()]);

  expect(server.embedded).toEqual(["bills\n\nDie Rechnungen werden am Ende des Monats verschickt."]);
  expect([await hybrid.find("vehicle"), await plain.find("Rechnung")]).toEqual([
    ["parking.md"],
    ["bills.md"],
  ]);
  expect(readdirSync(data).filter((name) => !name.startsWith("index-4.db"))).toEqual([]);
  expect([...plain.logged, ...hybrid.logged]).toEqual([]);
});

it("takes in the slides and sheets that an older index skipped", async () => {
  const folder = botWith({
    "deck.pptx": makePptx([{ shapes: [shape("Hello")] }, { shapes: [shape("Oolong", "title")] }]),
    "stock.xlsx": makeWorkbook({ Stock: [["Sencha", 3]] }),
  });
  mkdirSync(join(folder, "data/knowledge"), { recursive: true });
  const older = Database.open(join(folder, "data/knowledge/index-3.db"));
  await older.write((sql) =>
    sql.script(`CREATE TABLE documents (path, problem); INSERT INTO documents VALUES ('deck.pptx', 'unsupported');
      PRAGMA user_version = 3`),
  );
  await older.close();

  const { knowledge, find } = open(folder);
  await knowledge.indexed();
  expect(await knowledge.search("oolong", { limit: 5 })).toMatchObject([{ file: "deck.pptx", page: 2 }]);
  expect(await find("sencha")).toEqual(["stock.xlsx"]);
});
