// `npm run bench:tools -- FOLDER`: how often tool search finds the right tool, among all the tools of a
// folder in the form of the Berkeley Function Calling Leaderboard.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { ToolIndex } from "../dist/tools/search.js";

const folder = resolve(process.env.INIT_CWD ?? "", process.argv[2] ?? "");
const answerFolder = join(folder, "possible_answer");
if (!existsSync(answerFolder)) {
  console.error(
    "Usage: npm run bench:tools -- FOLDER\nFOLDER holds BFCL's *.json and possible_answer/*.json.",
  );
  process.exit(1);
}

const readAll = (from) =>
  readdirSync(answerFolder)
    .sort()
    .flatMap((name) => readFileSync(join(from, name), "utf8").trim().split("\n"))
    .map((line) => JSON.parse(line));

const cases = readAll(folder);
const expected = new Map(
  readAll(answerFolder).map(({ id, ground_truth: [call] }) => [id, Object.keys(call)[0]]),
);

// Cases reuse names. The first definition of each is kept.
const tools = new Map();
for (const tool of cases.flatMap((each) => each.function)) {
  if (!tools.has(tool.name)) tools.set(tool.name, tool);
}

const index = new ToolIndex([...tools.values()]);
const positions = cases.map(({ id, question }) => {
  const said = question.flat().filter(({ role }) => role === "user");
  return index.search(said.map(({ content }) => content).join("\n")).indexOf(expected.get(id));
});
index.close();

console.log(`${tools.size} tools, ${cases.length} requests`);
for (const top of [1, 5, 10]) {
  const found = positions.filter((position) => position >= 0 && position < top).length;
  console.log(`Right tool in the top ${top}: ${((100 * found) / cases.length).toFixed(1)}% (${found})`);
}
