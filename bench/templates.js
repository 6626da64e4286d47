// `npm run bench:templates -- MODEL.gguf TEMPLATE.jinja...` has llama-server, from the PATH, judge the
// real agent's requests under each chat template. The model's answers do not matter, so any will do.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { basename, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defineTool, ToolError, z } from "../dist/index.js";
import { createModel } from "../dist/model/index.js";
import { BadSample } from "../dist/ports/model.js";
import { scriptedModel, startChat } from "../dist/testing/index.js";

const NAME = "judge";
const START_TRIES = 300;

const tool = (name, effect, execute) =>
  defineTool({ name, effect, execute, description: name, schema: z.object({ order: z.int() }) });
const TOOLS = [
  tool("status", "read", () => "Delivered"),
  tool("refund", "write", () => "Refunded"),
  tool("trace", "read", () => Promise.reject(new ToolError("No parcel"))),
];
const call = (name, order = 1) => ({ tool: name, args: { order } });
const step = (id, name, dependsOn = []) => ({ id, purpose: name, dependsOn, ...call(name) });

const STORIES = {
  "tool round": {
    replies: [[call("status"), call("status", 2)], call("status", 3), "All delivered."],
    play: (ann) => ann.say("Where are orders 1 to 3?"),
  },
  "change of mind": {
    replies: [call("refund"), call("refund", 2), "Refunded."],
    async play(ann) {
      await ann.say("Refund order 1");
      await ann.say("No, order 2");
      await ann.press("Approve");
    },
  },
  plan: {
    replies: [
      { tool: "plan", args: { steps: [step("a", "trace"), step("b", "refund", ["a"])] } },
      call("status"),
      "The trace failed.",
    ],
    play: (ann) => ann.say("Trace order 1, then refund it"),
  },
  summary: {
    replies: Array(6).fill("It went well. ".repeat(150)),
    async play(ann, requests) {
      for (let turn = 0; turn < 5; turn++) await ann.say("Tell me more");
      while (!requests.some(({ tools }) => tools.length === 0)) await sleep(10);
      await ann.say("And then?");
    },
  },
};

/** A reasoning model also thinks and speaks before it calls, which some templates refuse. */
function embellish(message) {
  if (message.calls.length === 0) return message;
  const data = { fields: { reasoning_content: "A tool knows." } };
  return { ...message, text: "One moment.", replay: { api: "chat", model: NAME, data } };
}

async function record({ replies, play }, finish) {
  const scripted = scriptedModel(...replies);
  const requests = [];
  async function complete(request, options) {
    requests.push(request);
    const reply = await scripted.complete(request, options);
    return { ...reply, message: finish(reply.message) };
  }
  const settings = { model: { contextTokens: 8192 } };
  const chat = await startChat({ tools: TOOLS, settings, model: { name: NAME, complete } });
  await play(chat.person("Ann"), requests).finally(() => chat.close());
  return requests;
}

async function serve(weights, template) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const flags = `--host 127.0.0.1 --port ${port} -c 65536 -np 1 -t 1 --jinja --offline`.split(" ");
  const server = spawn("llama-server", ["-m", weights, "--chat-template-file", template, ...flags], {
    stdio: "ignore",
  });
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  for (let tries = 0; tries < START_TRIES && server.exitCode === null; tries++) {
    if ((await fetch(`${baseUrl}/health`).catch(() => undefined))?.ok) return { server, baseUrl };
    await sleep(100);
  }
  server.kill();
  throw new Error(`llama-server did not start with ${template}.`);
}

const [weights, ...templates] = process.argv
  .slice(2)
  .map((path) => resolve(process.env.INIT_CWD ?? "", path));
if (templates.length === 0) {
  console.error("Usage: npm run bench:templates -- MODEL.gguf TEMPLATE.jinja...");
  process.exit(1);
}
const requests = [];
for (const [name, story] of Object.entries(STORIES)) {
  const recorded = [...(await record(story, (same) => same)), ...(await record(story, embellish))];
  // Those in between add nothing to the first and the last.
  const kept =
    name === "summary" ? [recorded.find(({ tools }) => tools.length === 0), recorded.at(-1)] : recorded;
  requests.push(...kept.map((request) => ({ name, request: { ...request, maxOutputTokens: 4 } })));
}

for (const template of templates) {
  const { server, baseUrl } = await serve(weights, template);
  const lessons = new Set();
  const learn = ({ model: _, ...learnt }) => Object.keys(learnt).map((lesson) => lessons.add(lesson));
  const log = { info: learn };
  const model = createModel({
    model: NAME,
    api: "chat",
    baseUrl,
    reasoning: "low",
    idleTimeoutMs: 60_000,
    log,
  });
  const faults = new Set();
  for (const { name, request } of requests) {
    await model.complete(request, { signal: new AbortController().signal }).catch((error) => {
      // The request was taken: it is the answer that does not follow the template.
      if (!(error instanceof BadSample))
        faults.add(`${name}: ${error.message.replace(/\s+/g, " ").slice(-200)}`);
    });
  }
  server.kill();
  const learnt = lessons.size > 0 ? `, after learning ${[...lessons].join(", ")}` : "";
  console.log(
    `${basename(template, ".jinja")}: ${faults.size > 0 ? "REFUSED" : `all ${requests.length} taken`}${learnt}`,
  );
  for (const fault of faults) console.log(`  ${fault}`);
  if (faults.size > 0) process.exitCode = 1;
}
