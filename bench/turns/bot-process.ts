import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../scripts/prepare.js";
import { DIST } from "../../test/chaos/build.js";

const COMMANDS = {
  Errand: [join(DIST, "cli", "main.js"), "start"],
  peer: [join(ROOT, "bench", "peer", "bot.js")],
  floor: [join(ROOT, "bench", "turns", "floor.js")],
};
const PROBE = pathToFileURL(join(ROOT, "bench", "turns", "probe.js")).href;
/** Raised so that no run reaches them. They are still counted and checked. */
const BUDGETS = { messagesPerMinute: 1e6, tokensPerDay: { user: 1e12, channel: 1e12, total: 1e12 } };

export type BotName = keyof typeof COMMANDS;

export interface BotOptions {
  /** More of Errand's `errand.yaml`. */
  settings?: object;
  /** A folder for Node's CPU profile of the process. */
  profile?: string;
  nodeFlags?: string[];
  withoutTools?: boolean;
}

/** A bot in a process of its own, with its default logging sent to `bot.log` in its folder. */
export class BotProcess {
  readonly exited: Promise<unknown>;
  readonly #child: ChildProcess;

  constructor(name: BotName, folder: string, env: Record<string, string>, options: BotOptions) {
    const { settings, profile, nodeFlags = [] } = options;
    writeFileSync(join(folder, "errand.yaml"), JSON.stringify({ budgets: BUDGETS, ...settings }));
    const mcpServers = options.withoutTools ? {} : { shop: { url: env.MCP_URL } };
    writeFileSync(join(folder, "mcp.json"), JSON.stringify({ mcpServers }));
    const log = openSync(join(folder, "bot.log"), "a");
    const [script, ...args] = COMMANDS[name];
    this.#child = fork(script, args, {
      cwd: folder,
      env: { ...env, NODE_ENV: "production" },
      execArgv: [
        ...nodeFlags,
        "--import",
        PROBE,
        ...(profile ? ["--cpu-prof", `--cpu-prof-dir=${profile}`] : []),
      ],
      stdio: ["ignore", log, log, "ipc"],
    });
    closeSync(log);
    this.exited = once(this.#child, "exit");
  }

  /** Since it started: its highest resident memory, and the CPU time of all its threads. */
  async usage(): Promise<{ peakBytes: number; cpuMs: number }> {
    this.#child.send("usage");
    return (await once(this.#child, "message"))[0];
  }

  async libraries(): Promise<string[]> {
    this.#child.send("libraries");
    return (await once(this.#child, "message"))[0];
  }

  async kill() {
    this.#child.kill("SIGKILL");
    await this.exited;
  }

  async stop() {
    if (this.#child.connected) this.#child.disconnect();
    await this.exited;
  }
}
