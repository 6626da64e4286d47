import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { loadEnvironment } from "../dist/config/environment.js";
import { temporaryBot } from "./search-folder.js";

const TOP = 10;
/** Enough passages to hold ten different documents. */
const PASSAGES = 100;

const linesOf = (file) => readFileSync(file, "utf8").split(/\r?\n/).filter(Boolean);
const recordsOf = (file) => linesOf(file).map((line) => JSON.parse(line));
const gainOf = (grades) =>
  grades.slice(0, TOP).reduce((sum, grade, at) => sum + grade / Math.log2(at + 2), 0);

/** Saves each document as a Markdown file, and ranks it where its best passage ranks. */
export async function score(set) {
  const labelFile = ["qrels.tsv", "qrels/test.tsv"].map((name) => join(set, name)).find(existsSync);
  if (!labelFile) {
    console.error("Usage: npm run bench:search -- FOLDER, or npm run bench:search -- --scale");
    console.error("FOLDER holds corpus.jsonl, queries.jsonl, and qrels.tsv or qrels/test.tsv.");
    process.exit(1);
  }
  const labels = new Map();
  for (const [query, document, grade] of linesOf(labelFile).map((line) => line.split("\t"))) {
    if (Number(grade) > 0) labels.set(query, (labels.get(query) ?? new Map()).set(document, Number(grade)));
  }

  const bot = temporaryBot();
  const ids = new Map();
  for (const { _id, title, text } of recordsOf(join(set, "corpus.jsonl"))) {
    // File names are searched too, so they must say nothing.
    const file = `doc${ids.size}x.md`;
    ids.set(file, String(_id));
    writeFileSync(join(bot.documents, file), `${title ? `# ${title}\n\n` : ""}${text}\n`);
  }
  const { embeddings } = loadEnvironment(bot.folder, process.env);
  const queries = recordsOf(join(set, "queries.jsonl")).filter(({ _id }) => labels.has(String(_id)));

  async function report(name, knowledge) {
    let total = 0;
    for (const { _id, text } of queries) {
      const grades = labels.get(String(_id));
      const passages = await knowledge.search(text, { limit: PASSAGES });
      const ranking = [...new Set(passages.map(({ file }) => ids.get(file)))];
      total +=
        gainOf(ranking.map((id) => grades.get(id) ?? 0)) / gainOf([...grades.values()].sort((a, b) => b - a));
    }
    await knowledge.close();
    console.log(`${name}: nDCG@${TOP} ${(total / queries.length).toFixed(4)}`);
  }

  const knowledge = bot.open();
  const { documents } = await knowledge.indexed();
  console.log(`${documents} documents, ${queries.length} queries`);
  await report("Keywords", knowledge);
  if (embeddings) await report(`Hybrid with ${embeddings.model}`, await embedded(bot, embeddings));
}

/** The bot falls back on keywords with a warning. Here that would give a false figure, so it ends the run. */
async function embedded(bot, embeddings) {
  function fail(details, message) {
    console.error(`No hybrid score: ${message} ${JSON.stringify(details)}`);
    process.exit(1);
  }
  let isDone = false;
  const knowledge = bot.open({
    embeddings,
    log: {
      debug() {},
      info() {},
      // An unreadable document is missing from both scores alike.
      warn: (details, message) => details.reason || fail(details, message),
      error: fail,
    },
    onProgress({ stage, done, total }) {
      isDone = stage === "embedding" && done === total;
      if (process.stderr.isTTY) process.stderr.write(`Embedding ${done} of ${total}${isDone ? "\n" : "\r"}`);
    },
  });
  // `indexed` stops waiting for a slow server.
  while ((await knowledge.indexed()).documents > 0 && !isDone) await setTimeout(1000);
  return knowledge;
}
