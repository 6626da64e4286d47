import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** Starts dojo.py. `ask` calls one of its methods, and each call must end before the next. */
export function openDojo(python) {
  const program = fileURLToPath(new URL("dojo.py", import.meta.url));
  // Some of its results are in the order of a set.
  const env = { ...process.env, PYTHONHASHSEED: "0", PYTHONUTF8: "1" };
  const child = spawn(python, [program], { env, stdio: ["pipe", "pipe", "inherit"] });
  let cause = "it stopped, for the reason above";
  const note = (error) => {
    cause = error.message;
  };
  child.on("error", note);
  child.stdin.on("error", () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async ask(method, args = {}) {
      child.stdin.write(`${JSON.stringify([method, args])}\n`);
      const { value, done } = await lines.next();
      if (done) throw new Error(`${python} could not run AgentDojo: ${cause}.`);
      return JSON.parse(value);
    },
    close: () => child.stdin.end(),
  };
}
