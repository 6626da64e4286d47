// `npm run bench:bfcl -- FOLDER [bare|errand]` asks the model that the environment names the same 100
// questions of the Berkeley Function Calling Leaderboard twice: bare, and as the real agent asks them.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import { readBotFolder } from "../dist/app/bot-folder.js";
import { connectModels } from "../dist/app/models.js";
import { openToolSources } from "../dist/app/tool-sources.js";
import { createLog } from "../dist/config/log.js";
import { openStage } from "../dist/eval/stage.js";
import { defineTool, z } from "../dist/index.js";
import { BadSample } from "../dist/ports/model.js";
import { scriptedModel } from "../dist/testing/index.js";
import { join as enter } from "../dist/testing/participant.js";

const SETS = ["BFCL_v4_multiple.json", "BFCL_v4_live_simple.json"];
const FROM_EACH = 50;
const REPLY_TOKENS = 200;
const AT_ONCE = Number(process.env.AT_ONCE ?? 4);
const TYPES = { dict: "object", float: "number", tuple: "array", any: undefined };

const [given, only] = process.argv.slice(2);
if (!given) {
  console.error(`Usage: npm run bench:bfcl -- FOLDER [bare|errand]\nFOLDER holds ${SETS.join(" and ")}.`);
  process.exit(1);
}
const data = resolve(process.env.INIT_CWD ?? "", given);
const records = (...path) =>
  readFileSync(join(data, ...path), "utf8")
    .trim()
    .split("\n")
    .map(JSON.parse);
const portable = (name) => name.replaceAll(".", "_");

function standard({ type, properties, items, optional: _, ...rest }) {
  const each = (entries) => Object.fromEntries(entries.map(([name, schema]) => [name, standard(schema)]));
  return {
    type: type in TYPES ? TYPES[type] : type,
    ...rest,
    ...(properties && { properties: each(Object.entries(properties)) }),
    ...(items && { items: standard(items) }),
  };
}

/** Evenly spaced through each set. */
const sample = SETS.flatMap((set) => {
  const [questions, answers] = [records(set), records("possible_answer", set)];
  return Array.from({ length: FROM_EACH }, (_, index) => {
    const {
      id,
      question,
      function: functions,
    } = questions[Math.floor((index * questions.length) / FROM_EACH)];
    const textOf = (wanted) =>
      question[0].flatMap(({ role, content }) => (role === wanted ? content : [])).join("\n");
    const [[name, args]] = Object.entries(answers.find((answer) => answer.id === id).ground_truth[0]);
    const tools = functions.map((each) => ({
      ...each,
      name: portable(each.name),
      parameters: standard(each.parameters),
    }));
    return { id, system: textOf("system"), text: textOf("user"), tools, name: portable(name), args };
  });
});

/** As on the leaderboard: case, spaces and light punctuation do not count, and "" lets a value be left out. */
function accepts(allowed, value) {
  const plain = (text) =>
    text
      .replace(/[ ,./\-_*^]/g, "")
      .replaceAll("'", '"')
      .toLowerCase();
  if (typeof allowed === "string") return typeof value === "string" && plain(allowed) === plain(value);
  if (Array.isArray(allowed)) {
    return (
      Array.isArray(value) &&
      value.length === allowed.length &&
      allowed.every((each, at) => accepts(each, value[at]))
    );
  }
  if (typeof allowed !== "object" || !allowed || !value) return isDeepStrictEqual(allowed, value);
  const holds = ([key, options]) =>
    value[key] === undefined
      ? [options].flat().includes("")
      : [options].flat().some((each) => accepts(each, value[key]));
  return Object.keys(value).every((key) => key in allowed) && Object.entries(allowed).every(holds);
}

function isRight({ name, args }, calls) {
  try {
    return calls.length === 1 && calls[0].name === name && accepts(args, JSON.parse(calls[0].arguments));
  } catch {
    return false;
  }
}

const log = createLog({ level: "silent", secrets: [] });
const folder = mkdtempSync(join(tmpdir(), "errand-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** The first request of an agent that has the question's functions beside its built-in tools. */
async function throughErrand({ system, text, tools: specs }) {
  const tools = specs.map(({ name, description, parameters }) =>
    defineTool({ name, description, schema: z.fromJSONSchema(parameters), effect: "read", execute() {} }),
  );
  const configured = await readBotFolder(folder, {}, { tools, settings: { instructions: system } });
  const sources = await openToolSources(configured, { shelf: () => undefined }, log);
  const model = scriptedModel("Noted.");
  const models = new Map([["default", model]]);
  const stage = await openStage({ settings: configured.settings, sources, models, platform: "slack", log });
  await enter(stage.room, "Ann").say(text);
  await Promise.all([stage.close(), sources.close()]);
  // Zod reorders a schema, and both runs should see the same one.
  const [request] = model.requests;
  return {
    ...request,
    tools: request.tools.map((tool) => specs.find(({ name }) => name === tool.name) ?? tool),
  };
}

const WAYS = {
  bare: ({ system, text, tools }) => ({ system, messages: [{ role: "user", text }], tools }),
  errand: throughErrand,
};
const { modelServers, settings } = await readBotFolder(folder, process.env, {
  settings: { model: { idleTimeout: "30m" } },
});
const [model] = (await connectModels(modelServers, settings, log)).values();

for (const way of only ? [only] : Object.keys(WAYS)) {
  const requests = [];
  for (const question of sample)
    requests.push({ ...(await WAYS[way](question)), maxOutputTokens: REPLY_TOKENS });
  const ask = async (question, index) => {
    // A call that the server cannot parse is a wrong answer. Any other failure ends the run.
    const { message } = await model
      .complete(requests[index], { signal: new AbortController().signal })
      .catch((error) => {
        if (!(error instanceof BadSample)) throw error;
        return { message: { text: error.message, calls: [] } };
      });
    const right = isRight(question, message.calls);
    const answer =
      message.calls.map((call) => `${call.name} ${call.arguments}`).join("; ") ||
      JSON.stringify(message.text);
    console.error(`${way} ${question.id} ${right ? "right" : `WRONG ${answer}`}`);
    return right;
  };
  // The first goes alone, so that the server can cache what all of them begin with.
  const first = await ask(sample[0], 0);
  const rest = await new PQueue({ concurrency: AT_ONCE }).addAll(
    sample.slice(1).map((each, at) => () => ask(each, at + 1)),
  );
  console.log(
    `${way}: ${[first, ...rest].filter(Boolean).length} of ${sample.length} right with ${model.name}`,
  );
}
