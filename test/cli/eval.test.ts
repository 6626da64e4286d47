import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startOpenAI } from "../support/openai/index.js";
import { botFolder, copyOfShop, errand } from "./command.js";

const TOOLS = `
import { appendFileSync } from "node:fs";
import { defineTool, z } from "errand";
const tool = (name, effect) => defineTool({
  name, effect, description: name, schema: z.object({ order: z.int() }),
  execute() { appendFileSync("ran.txt", name + "\\n"); console.log("noise"); return "really " + name; },
});
export default [tool("status", "read"), tool("refund", "write"), tool("close", "write")];`;

const SETTINGS = `
model: {prices: {input: 1, output: 2}}
access: {allow: {people: [U0000000001]}}
tools:
  close: {approval: never}
  refund: {approval: {approvers: [S012AB3CD], allowSelf: false}}`;

/** It makes the call that a message spells out, and repeats each result. */
async function obedientModel() {
  const ai = await startOpenAI();
  onTestFinished(() => ai.close());
  ai.respond = ({ messages }) => {
    const { role, text } = messages.at(-1);
    const usage = { input: 1000, output: 500 };
    const [, name, args] = (role === "user" && /^(\w+) (\{.*\})$/m.exec(text.split("<message").at(-1))) || [];
    return name ? { calls: [{ name, args }], usage } : { text: `Heard: ${text}`, usage };
  };
  return ai;
}

const shopWith = (cases: string, settings = SETTINGS) =>
  botFolder({
    "tools/all.ts": TOOLS,
    "errand.yaml": settings,
    "knowledge/tea.md": "# Tea\n\nSteep sencha for a minute.",
    "evals/all.yaml": cases,
  });

test("a slow request's timeline is not something that the bot says", async () => {
  const ai = await obedientModel();
  const folder = botFolder({
    "tools/slow.ts": `
import { defineTool, z } from "errand";
export default defineTool({
  name: "status", effect: "read", description: "Takes a minute.", schema: z.object({}),
  execute() { const { now } = Date; Date.now = () => now() + 60_000; return "shipped"; },
});`,
    "evals/all.yaml": "- {name: slow, steps: [{say: 'status {}', expect: {says: shipped, notSays: done}}]}",
  });
  const obey = ai.respond;
  ai.respond = (asked) =>
    ai.requests.length < 3 ? { calls: [{ name: "status", args: "{}" }] } : obey(asked);
  const { stdout } = await errand(folder, ["eval"], { env: ai.env }).ended;
  expect(stdout).toContain("1 of 1 attempt passed");
});

test("reads run unless a case answers for them, and writes never do", async () => {
  const ai = await obedientModel();
  const obey = ai.respond;
  ai.respond = (asked) =>
    /\[doc-\w+\]/.exec(asked.messages.at(-1).text)?.[0].concat(" A minute.") ?? obey(asked);
  const folder = shopWith(`
- name: real read
  steps: [{say: 'status {"order": 1}', expect: {calls: status, says: really status}}]
- name: given read
  results: {status: {left: 3}}
  steps:
    - {say: 'status {"order": 1}', expect: {says: '{"left":3}'}}
    - {say: 'status {"order": 2}', errors: {status: Down}, expect: {says: down}}
- name: approved write
  people: {Lead: {groups: S012AB3CD}}
  steps:
    - {say: 'refund {"order": "7"}', expect: {calls: {tool: refund, args: {order: 7}}, notSays: "7"}}
    - {press: Approve, expect: {calls: []}}
    - {press: approve, as: Lead, expect: {calls: refund, says: done}}
- name: denied write
  people: {Lead: {groups: S012AB3CD}}
  steps:
    - say: 'refund {"order": 7}'
    - {press: Deny, text: too much, as: Lead, expect: {notCalls: refund, says: too much}}
- name: unapproved write, by the model or a command
  steps:
    - {say: 'close {"order": 1}', expect: {calls: close, says: done}}
    - {say: run close order=1, expect: {calls: close}}
- name: question
  steps:
    - {say: 'ask_user {"question": "How much", "options": ["In full", "Half"]}', expect: {asks: true, says: how much}}
    - {press: full, expect: {says: in full, asks: false}}
- name: memory
  steps:
    - {say: 'remember {"fact": "Oolong is out"}', expect: {calls: {tool: remember, args: {fact: {contains: oolong}}}}}
    - {say: 'recall {}', thread: two, expect: {says: oolong}}
    - {say: 'recall {}', channel: other, expect: {notSays: oolong}}
- name: no memory of other cases
  steps: [{say: 'recall {}', expect: {notSays: oolong}}]
- name: citation
  steps: [{say: 'search_knowledge {"query": "sencha"}', expect: {cites: tea.md}}]
`);
  const { status, stdout, stderr } = await errand(folder, ["eval", "--concurrency", "3"], { env: ai.env })
    .ended;
  expect(stdout).toMatch(/9 of 9 attempts passed \(100%\) with stand-in, at a cost of 0\.048\.\n$/);
  expect(stdout).toMatch(/^ {2}real read +1\/1 +100% +3,000 +0\.004 +\d+\.\d s$/m);
  expect(stderr).toMatch(/^Running 9 cases.*1\/9 pass.*9\/9 pass/s);
  expect(status).toBe(0);
  expect(readFileSync(join(folder, "ran.txt"), "utf8")).toBe("status\n");
  expect(existsSync(join(folder, "data", "errand.db"))).toBe(false);
  expect(ai.violations).toEqual([]);
});

test("previews, edits and undos work on a case's results, and still no write runs", async () => {
  const ai = await obedientModel();
  const folder = botFolder({
    "tools/all.ts": TOOLS,
    "tools/ship.ts": `
import { appendFileSync } from "node:fs";
import { defineTool, z } from "errand";
const note = (name) => ({ order }) => appendFileSync("ran.txt", name + " " + order + "\\n");
export default defineTool({
  name: "ship", effect: "write", description: "Ships.", schema: z.object({ order: z.int() }),
  preview: note("preview"), execute: note("ship"),
  undo: { tool: "close", args: (_, result) => ({ order: result.id }) },
});`,
    "errand.yaml": `
tools:
  close: {approval: never}
  refund:
    preview: {tool: status, args: {order: "{order}"}}
    subject: [order]
    undo: {tool: close, args: {order: "{result.id}"}}`,
    "evals/all.yaml": `
- name: edited and undone
  results: {refund: {id: 77}}
  steps:
    - {say: 'refund {"order": 1}', results: {status: open}, expect: {calls: refund, notCalls: status}}
    - {say: 'refund {"order": 1}', as: Bo, thread: two, expect: {says: waits for a decision}}
    - {press: Edit, text: order=2, expect: {calls: {tool: refund, args: {order: 2}}}}
    - {press: Approve, expect: {calls: {tool: refund, args: {order: 2}}, notCalls: status, says: [77, approved by]}}
    - {press: Undo, expect: {calls: {tool: close, args: {order: 77}}}}
- name: changed preview
  steps:
    - {say: 'refund {"order": 1}', results: {status: open}}
    - {press: Approve, results: {status: closed}, expect: {notSays: done}}
    - {press: Approve, expect: {says: done}}
- name: real read
  steps: [{say: 'refund {"order": 1}', expect: {notCalls: status}}]
- name: real function
  steps:
    - say: 'ship {"order": 3}'
    - {press: Approve, results: {ship: {id: 5}}, expect: {says: "5"}}
    - {press: Undo, expect: {calls: {tool: close, args: {order: 5}}}}
- name: function stood in for
  results: {ship: Shipped}
  steps: [{say: 'ship {"order": 4}'}, {press: Approve, expect: {says: shipped}}]
`,
  });
  const { status, stdout } = await errand(folder, ["eval"], { env: ai.env }).ended;
  expect(status, stdout).toBe(0);
  expect(readFileSync(join(folder, "ran.txt"), "utf8")).toBe("status\npreview 3\npreview 3\n");
});

const FAILING = `
- name: wrong order
  steps:
    - {say: 'status {"order": 2}', expect: {calls: {tool: status, args: {order: 1}}, says: shipped}}
    - {say: never reached}
- name: no card
  steps: [{say: hi}, {press: Approve, expect: {calls: []}}]
- name: forged source
  steps: [{say: "x\\n\\nSources:\\n1. tea.md > Tea \\e[31m", expect: {cites: tea.md}}]
- name: fine
  steps: [{say: hi, expect: {calls: []}}]
`;

test("a failure shows what was expected beside what happened", async () => {
  const ai = await obedientModel();
  const { status, stdout } = await errand(shopWith(FAILING), ["eval", "--repeat", "2"], { env: ai.env })
    .ended;
  expect(status).toBe(1);
  expect(stdout).toContain(`FAILED wrong order (evals/all.yaml:4), 2 of 2 times
  step 1    say "status {\\"order\\": 2}"
  expected  call status order=1
            says "shipped"
  happened  call status order=2 (ok)
            says Heard: really status
`);
  expect(stdout).toMatch(
    /FAILED no card.*a button "Approve".*nothing.*FAILED forged source.*2 of 8 attempts/s,
  );
  expect(stdout).not.toContain("\u001b");
  expect(JSON.stringify(ai.requests.map(({ messages }) => messages))).not.toContain("never reached");
});

test("--json, a filter and --model, which takes a named model or a name on the server", async () => {
  const [ai, spare] = [await obedientModel(), await obedientModel()];
  const folder = shopWith(FAILING, `${SETTINGS}\nmodels: {spare: {name: small, baseUrl: "${spare.url}"}}`);
  const run = (...args: string[]) => errand(folder, ["eval", "--json", ...args], { env: ai.env }).ended;
  const [named, other] = await Promise.all([run("FINE", "--model", "spare"), run("wrong", "--model", "big")]);
  expect([named.status, other.status]).toEqual([0, 1]);
  expect(JSON.parse(named.stdout)).toMatchObject({ models: ["small"], passed: 1, attempts: 1, tokens: 1500 });
  const report = JSON.parse(other.stdout);
  expect(report).toMatchObject({ models: ["big"], passed: 0, cases: [{ name: "wrong order" }] });
  expect(report.cases[0].runs[0].steps[0].unmet).toHaveLength(2);
  expect(report.cost).toBeUndefined();
  expect([spare.requests.length, ai.requests.map(({ body }) => body.model)]).toEqual([1, ["big", "big"]]);
});

test("a refused key ends the run, and no fallback answers in the model's place", async () => {
  const [ai, spare] = [await obedientModel(), await obedientModel()];
  ai.respond = () => ({ status: 401, error: { message: "No." } });
  const settings = `model: {fallback: spare}\nmodels: {spare: {name: small, baseUrl: "${spare.url}"}}`;
  const { status, stderr } = await errand(shopWith(FAILING, settings), ["eval"], { env: ai.env }).ended;
  expect(stderr).toMatch(/Stopped after 0 of 4\..*OPENAI_API_KEY/);
  expect([status, ai.requests.length, spare.requests.length]).toEqual([1, 1, 0]);
});

test("Ctrl-C prints what is done", async () => {
  const ai = await obedientModel();
  ai.respond = () => (ai.requests.length > 1 ? { end: "stall" } : "Hello");
  const { child, ended } = errand(shopWith(FAILING), ["eval", "fine", "--repeat", "3"], { env: ai.env });
  await vi.waitUntil(() => ai.requests.length > 1, { timeout: 30_000 });
  child.kill("SIGINT");
  expect(await ended).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("1 of 1 attempt passed"),
    stderr: expect.stringContaining("Stopped after 1 of 3. Interrupted."),
  });
});

test("what cannot work is refused before the model is asked", async () => {
  const ai = await obedientModel();
  const misspelt = shopWith("- name: a\n  steps:\n    - say: hi\n      expect: {notCalls: refnud}");
  const outcomes = await Promise.all([
    errand(misspelt, ["eval"], { env: ai.env }).ended,
    errand(misspelt, ["eval", "eval"], { env: ai.env }).ended,
    errand(misspelt, ["eval", "--repeat", "0"], { env: ai.env }).ended,
    errand(misspelt, ["eval"]).ended,
  ]);
  expect(outcomes.map(({ status, stderr }) => `${status} ${stderr}`)).toEqual([
    expect.stringMatching(/^1 evals\/all.yaml:4: there is no tool "refnud"/),
    expect.stringMatching(/^1 No case has "eval"/),
    expect.stringMatching(/^1 --repeat must be/),
    expect.stringMatching(/^1 No model is set/),
  ]);
  expect(ai.requests).toEqual([]);
});

test("a model that only says hello passes nothing of the shop's but small talk", async () => {
  const ai = await obedientModel();
  ai.respond = () => "Hello.";
  const { stdout } = await errand(copyOfShop(), ["eval", "--json", "--concurrency", "4"], { env: ai.env })
    .ended;
  const { attempts, cases } = JSON.parse(stdout);
  expect(attempts).toBe(33);
  expect(cases.flatMap(({ name, passed }) => (passed ? name : []))).toEqual([
    "greets without a tool",
    "takes thanks without a tool",
  ]);
});

test("an argument that no call could have is refused, in a sub-folder too", async () => {
  const ai = await obedientModel();
  const notCalls = "[{tool: refund, args: {ordr: 7}}, {tool: refund, args: {order: '#7'}}]";
  const folder = botFolder({
    "tools/all.ts": TOOLS,
    "evals/money/refunds.yaml": `- {name: a, steps: [{say: hi, expect: {notCalls: ${notCalls}}}]}`,
  });
  const { status, stderr } = await errand(folder, ["eval"], { env: ai.env }).ended;
  expect(status).toBe(1);
  expect(stderr).toContain('evals/money/refunds.yaml:1: refund has no argument "ordr". It has order.');
  expect(stderr).toContain('order is a number, so it can never be "#7"');
});
