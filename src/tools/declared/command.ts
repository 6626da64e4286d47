import { type ChildProcess, type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { pause } from "../../util/async.js";
import { type Proxies, withProxyVariables } from "../../util/proxy/index.js";
import type { Mask } from "../../util/secrets.js";
import { ToolError } from "../define-tool.js";
import type { CommandLine } from "./command-line.js";
import { Capture, SHOWN_BYTES } from "./output.js";
import { endTree, signalTree } from "./process-tree.js";

/** What programs need in order to run at all. None of it is secret. */
const INHERITED =
  /^(PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|TE?MP|SYSTEMROOT|USERPROFILE|(LOCAL)?APPDATA|PATHEXT)$/i;

/** How long output may trail the exit. A background process can hold the pipes open for ever. */
const TRAILING_OUTPUT_MS = 500;

/** How `timeout` and a shell script pass on that their own command was interrupted, killed or terminated. */
const CUT_SHORT_CODES = [124, 130, 137, 143];

/** Detached processes would outlive Errand, and their time-outs with it. */
const running = new Set<number>();
process.on("exit", () => {
  for (const leader of running) signalTree(leader, "SIGKILL");
});

interface CommandOptions {
  cwd: string;
  /** Errand's own environment, of which the command gets only the basics. */
  env: NodeJS.ProcessEnv;
  proxies?: Proxies;
  mask: Mask;
  signal: AbortSignal;
}

/** Runs the command to its end and gives its output. One that was cut short throws a plain `Error`. */
export async function runCommand(line: CommandLine, options: CommandOptions): Promise<string> {
  const { mask, signal } = options;
  const child = await start(line, options);
  const [stdout, stderr] = [new Capture(), new Capture()];
  // Reading goes on past the cap, since a full pipe would stall the command half way.
  child.stdout.on("data", (chunk: Buffer) => stdout.add(chunk));
  child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
  await waitForEnd(child, signal);

  // Each gets half of the room, and whatever the other leaves.
  const textOf = (own: Capture, other: Capture): string =>
    own.text(mask, { most: SHOWN_BYTES - Math.min(other.size, SHOWN_BYTES / 2) }) ??
    "(binary data, not shown)";
  const [output, errors] = [textOf(stdout, stderr), textOf(stderr, stdout)];
  const wasEnded = signal.aborted || child.exitCode === null || CUT_SHORT_CODES.includes(child.exitCode);
  if (child.exitCode === 0 && !wasEnded) {
    return lines(output, errors && `stderr:\n${errors}`) || "Done, with no output.";
  }
  const details = lines(errors, output && `stdout:\n${output}`);
  if (wasEnded) {
    const cause = child.signalCode ?? `exit code ${child.exitCode}`;
    throw new Error(lines(`The command was ended before it finished (${cause}).`, details));
  }
  throw new ToolError(
    lines(
      `The command failed with exit code ${child.exitCode}. Whatever it did before that stands.`,
      details,
    ),
  );
}

const lines = (...texts: string[]): string => texts.filter(Boolean).join("\n");

async function start(
  { program, args, env: declared }: CommandLine,
  { cwd, env, proxies, mask, signal }: CommandOptions,
): Promise<ChildProcessByStdio<null, Readable, Readable>> {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name)));
  try {
    signal.throwIfAborted();
    const child = spawn(program, args, {
      cwd,
      env: { ...inherited, ...withProxyVariables(proxies, declared) },
      stdio: ["ignore", "pipe", "pipe"],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    await once(child, "spawn");
    return child;
  } catch (error) {
    const { code = "no code" } = error as NodeJS.ErrnoException;
    const reason = signal.aborted ? "the call was stopped" : startFault(code, program);
    throw new ToolError(`${mask.apply(program)} did not start: ${reason}.`);
  }
}

function startFault(code: string, program: string): string {
  if (code === "EACCES") return "it is not executable";
  if (code !== "ENOENT") return code;
  return program.includes("/")
    ? "it is not installed there, or its #! line names a missing program or has a Windows line end"
    : "it is not installed, or not on the PATH";
}

async function waitForEnd(child: ChildProcess, signal: AbortSignal): Promise<void> {
  const { pid: leader } = child;
  if (leader === undefined) return;
  const closed = new AbortController();
  child.once("close", () => closed.abort());

  let ending: Promise<void> | undefined;
  const end = (): void => {
    ending = endTree(leader);
  };
  running.add(leader);
  if (signal.aborted) end();
  else signal.addEventListener("abort", end);
  try {
    await once(child, "exit");
    await ending;
  } finally {
    signal.removeEventListener("abort", end);
    running.delete(leader);
  }
  await pause(TRAILING_OUTPUT_MS, closed.signal);
  // After a stall, timers run before pipes are read.
  await setImmediate();
  child.stdout?.destroy();
  child.stderr?.destroy();
}
