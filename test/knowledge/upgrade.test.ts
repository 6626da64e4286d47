import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Database } from "../../src/store/sqlite/database.js";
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
PRAGMA user_version = 2`;

it("builds an index of 0.1.0 again with stems, and keeps its vectors", async () => {
  const folder = botWith({
    "parking.md": "Leave the car outside.",
    "bills.md": "Die Rechnungen werden am Ende des Monats verschickt.",
  });
  const data = join(folder, "data/knowledge");
  mkdirSync(data, { recursive: true });
  const released = Database.open(join(data, "index-2.db"));
  await released.write((sql) => sql.script(RELEASED_VECTORS));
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
  expect(readdirSync(data).filter((name) => !name.startsWith("index-3.db"))).toEqual([]);
  expect([...plain.logged, ...hybrid.logged]).toEqual([]);
});
