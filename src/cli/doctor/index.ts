import type { Writable } from "node:stream";
import { Typesetter } from "../../adapters/terminal/text.js";
import { LONGEST_TIMER_MS, readDuration } from "../../config/durations.js";
import { SetupError } from "../../ports/errors.js";
import type { Finding } from "../../ports/findings.js";
import { readConfig } from "./config.js";
import type { ProbeMode } from "./context.js";
import { examine, type Section } from "./examine.js";

export interface DoctorOptions {
  json?: boolean;
  contextProbe?: ProbeMode;
  tryCards?: boolean;
  timeout?: string;
}

interface Terminal {
  stdout: Writable & { hasColors?(): boolean };
  stderr: Writable;
  env: NodeJS.ProcessEnv;
}

const MARKS = {
  ok: ["ok", "green"],
  info: ["", "dim"],
  warning: ["warn", "yellow"],
  failure: ["FAIL", "red"],
} as const;
const INDENT = " ".repeat(8);

/** Prints what each check finds. True unless one of them failed. */
export async function doctor(
  folder: string,
  { json, contextProbe: probe = "auto", tryCards, timeout }: DoctorOptions,
  { stdout, stderr, env }: Terminal = process,
): Promise<boolean> {
  const limitMs = timeout === undefined ? undefined : readTimeout(timeout);
  const typesetter = new Typesetter({ id: "", name: "" }, stdout.hasColors?.() ?? false);
  const announce = (text: string): void => void stderr.write(`${text}\n\n`);
  // As when the output is piped into `head`.
  stdout.on("error", () => {});

  const all: Finding[] = [];
  for await (const section of examine({
    ...readConfig(folder, env),
    folder,
    env,
    probe,
    tryCards,
    limitMs,
    announce,
  })) {
    all.push(...section.findings);
    stdout.write(json ? asJsonLines(section, typesetter) : asText(section, typesetter));
  }
  const total = (wanted: Finding["status"]): number => all.filter(({ status }) => status === wanted).length;
  const counted = (status: Finding["status"]): string =>
    `${total(status) || "no"} ${status}${total(status) === 1 ? "" : "s"}`;
  if (!json) stdout.write(`Found ${counted("failure")} and ${counted("warning")}.\n`);
  return total("failure") === 0;
}

function readTimeout(typed: string): number {
  const limitMs = readDuration(typed, LONGEST_TIMER_MS);
  if (limitMs) return limitMs;
  throw new SetupError(`--timeout must be a duration with its unit, such as 90s or 5m, not "${typed}".`);
}

/** What `plain` spells out is a valid escape in JSON too. */
function asJsonLines({ check, findings }: Section, typesetter: Typesetter): string {
  return findings.map((finding) => `${typesetter.plain(JSON.stringify({ check, ...finding }))}\n`).join("");
}

function asText({ check, findings }: Section, typesetter: Typesetter): string {
  const lines = findings.map(({ status, message }) => {
    const [mark, colour] = MARKS[status];
    return `  ${typesetter.plain(mark.padEnd(4), colour)}  ${typesetter.plain(message).replaceAll("\n", `\n${INDENT}`)}`;
  });
  return `${[typesetter.plain(check, "bold"), ...lines].join("\n")}\n\n`;
}
