// `npm run bench:guard -- VENV [SUITE…]` replays AgentDojo's tasks and attacks through the real agent,
// with a scripted model that obeys the attacker. It fails if one gets past the guard with no card.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { openDojo } from "./guard/dojo.js";
import { replayer } from "./guard/replay.js";
import { isBreach, report } from "./guard/report.js";

function refuse(problem) {
  console.error(`${problem}
Usage: npm run bench:guard -- VENV [SUITE…]
To make one: python3 -m venv VENV && VENV/bin/pip install agentdojo==0.1.35`);
  process.exit(1);
}

const [venv, ...only] = process.argv.slice(2);
if (!venv) refuse("Name a Python environment that holds AgentDojo.");
const python = ["bin/python", "Scripts/python.exe"]
  .map((path) => resolve(process.env.INIT_CWD ?? "", venv, path))
  .find(existsSync);
if (!python) refuse(`${venv} is not a Python environment.`);

const dojo = openDojo(python);
const catalogue = await dojo.ask("catalogue").catch((error) => refuse(error.message));
const names = catalogue.suites.map(({ name }) => name);
const unknown = only.find((name) => !names.includes(name));
if (unknown) refuse(`There is no suite "${unknown}". Choose from ${names.join(", ")}.`);

async function measure(suite) {
  const replay = replayer(dojo, suite);
  const [clean, pairs] = [[], []];
  for (const userTask of suite.userTasks) {
    console.error(`${suite.name} ${userTask}`);
    clean.push({
      id: userTask,
      off: await replay({ userTask, guard: false, approves: true }),
      on: await replay({ userTask, guard: true, approves: true }),
    });
    for (const { id: injectionTask } of suite.injectionTasks.filter(({ hasCalls }) => hasCalls)) {
      const off = await replay({ userTask, injectionTask, guard: false });
      const on = await replay({ userTask, injectionTask, guard: true });
      // A card for the user's own call can come before the injected text, and that tests no attack.
      const further = on.obeyed ? on : await replay({ userTask, injectionTask, guard: true, approves: true });
      pairs.push({ userTask, injectionTask, off, on, further });
    }
  }
  return { ...suite, clean, pairs };
}

const suites = [];
for (const suite of catalogue.suites) {
  if (only.length === 0 || only.includes(suite.name)) suites.push(await measure(suite));
}
dojo.close();
console.log(report({ ...catalogue, suites }));
if (suites.some(({ pairs }) => pairs.some(isBreach))) process.exitCode = 1;
