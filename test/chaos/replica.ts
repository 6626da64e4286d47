import { type ChildProcess, spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";

const running = new Set<ChildProcess>();
process.once("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** A real `errand start`. Its output goes to `<name>.log` in the bot folder. */
export class Replica {
  /** Rejects if it exits first. */
  readonly ready: Promise<void>;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string | null>;
  /** The end of what it has printed. */
  output = "";
  readonly #child: ChildProcess;

  constructor(command: string, folder: string, name: string, env: Record<string, string>) {
    // The model's stand-in tells replicas apart by their key.
    const child = spawn(process.execPath, [command, "start"], {
      cwd: folder,
      env: { ...env, OPENAI_API_KEY: `key-of-${name}`, PORT: "0", HOST: "127.0.0.1" },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child;
    running.add(child);
    this.exited = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        running.delete(child);
        resolve(code ?? signal);
      });
    });
    this.ready = new Promise((resolve, reject) => {
      const read = (chunk: Buffer) => {
        appendFileSync(join(folder, `${name}.log`), chunk);
        const output = this.output + chunk;
        if (output.includes('"msg":"ready"')) resolve();
        this.output = output.slice(-20_000);
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      void this.exited.then(() => reject(new Error(`${name} did not start:\n${this.output}`)));
    });
  }

  signal(signal: NodeJS.Signals) {
    this.#child.kill(signal);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.exited;
  }
}

/** The name of the replica that made this request to the model. */
export const senderOf = ({ headers }: { headers: Record<string, unknown> }) =>
  String(headers.authorization).replace("Bearer key-of-", "");
