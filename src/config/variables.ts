import { join } from "node:path";
import { parse } from "dotenv";
import { CHAT_PLATFORMS } from "../adapters/platforms.js";
import type { Variables } from "../ports/variables.js";
import { isProxyVariable, PROXY_VARIABLES } from "./proxies.js";
import { readTextFile, refuseMisnamed } from "./text-file.js";

/** The variables that Errand reads. `.env.example` describes each. */
export const VARIABLES = [
  ...CHAT_PLATFORMS.flatMap(({ variables }) => variables),
  "OPENAI_API_KEY",
  "OPENAI_BASE_URL",
  "OPENAI_MODEL",
  "OPENAI_EMBEDDING_MODEL",
  "OPENAI_EMBEDDING_BASE_URL",
  "OPENAI_EMBEDDING_API_KEY",
  "OPENAI_API",
  "REDIS_URL",
  "PORT",
  "HOST",
  "PUBLIC_URL",
  "ERRAND_API_TOKEN",
  "ERRAND_SECRET_KEY",
  "LOG_LEVEL",
  ...PROXY_VARIABLES,
];

const SPELLINGS = [...VARIABLES, ...PROXY_VARIABLES.map((name) => name.toLowerCase())];

/** What no token, URL or name holds, but copying and env-file readers leave in them. */
const DAMAGE: [pattern: RegExp, fault: string][] = [
  [/(^|\s)#/, "holds a comment, as Docker keeps what follows a #. Put comments on their own lines."],
  [/[“”‘’„]/, "holds curly quotes. Remove them."],
  [/^["'`]|["'`]$/, "has a quote with no partner. Remove it."],
  [
    /\$\{|^\$[A-Z_][A-Z\d_]*$|^\$\(/,
    "refers to a variable or command, which is not expanded. Write the value out.",
  ],
  [/^<|\.\.\.$|…/, "holds a placeholder. Replace it with the real value, or leave it blank."],
];

/** Errand's own only: another variable's value may span lines that look like this. */
const BLANK_SETTING = new RegExp(`^\\s*(export\\s+)?(${SPELLINGS.join("|")})\\s*=\\s*(""|'')?\\s*(\\s#.*)?$`);

/** What other programs call `OPENAI_BASE_URL`. */
const BASE_URL_ALIASES = ["OPENAI_API_BASE", "OPENAI_API_BASE_URL", "OPENAI_API_URL"];

/**
 * Adds the folder's `.env` to `env` wherever that is unset or blank, and tidies Errand's own
 * variables there, since SDKs and users' tools read `env` for themselves.
 */
export function loadVariables(folder: string, env: NodeJS.ProcessEnv): Variables {
  const path = join(folder, ".env");
  const text = readTextFile(path) ?? refuseMisnamed(path) ?? "";
  // A blank line left over from a template must not undo a value that was pasted above it.
  const lines = text.split(/\r\n?|\n/).map((line) => (BLANK_SETTING.test(line) ? "" : line));
  const inFile = parse(lines.join("\n"));
  const isSet = (name: string): boolean =>
    (isProxyVariable(name) ? [name.toUpperCase(), name.toLowerCase()] : [name]).some((each) =>
      unquote(env[each]),
    );
  const fromFile = Object.entries(inFile).filter(([name, value]) => value && !isSet(name));
  Object.assign(env, Object.fromEntries(fromFile));

  const problems = new Map<string, string>();
  const lineOf = (name: string): number => {
    if (env[name] && !fromFile.some(([added]) => added === name)) return -1;
    const setsIt = new RegExp(
      `^\\s*(export\\s+|set\\s+|\\$env:|-\\s+)?["']?${name}\\b`,
      name.includes("_") && !isProxyVariable(name) ? "i" : "",
    );
    return lines.findLastIndex((line) => setsIt.test(line));
  };
  const refuse = (name: string, fault: string): void => {
    const index = lineOf(name);
    const place = index === -1 ? "In the environment," : `${path}:${index + 1}:`;
    if (!problems.has(name)) problems.set(name, `${place} ${name} ${fault}`);
  };

  for (const name of SPELLINGS) {
    const value = unquote(env[name]);
    if (value) env[name] = value;
    else delete env[name];
    // A machine's list may hold what only other programs understand, such as <local>.
    const damage = /^no_proxy$/i.test(name) ? undefined : DAMAGE.find(([pattern]) => pattern.test(value));
    const fault = faultOfLine(lines[lineOf(name)], name) ?? damage?.[1];
    if (fault) refuse(name, fault);
  }
  const alias = BASE_URL_ALIASES.find((name) => inFile[name]);
  if (alias && env.OPENAI_API_KEY && !env.OPENAI_BASE_URL) {
    const fault = `${alias} is not read, so the key and all messages would go to OpenAI`;
    problems.set("OPENAI_BASE_URL", `${path}: ${fault}. Set OPENAI_BASE_URL to the server's address.`);
  }
  return {
    get: (name) => env[name],
    refuse,
    refuseAlone: refuse,
    isRefused: (name) => problems.has(name),
    problems: () => [...problems.values()],
  };
}

/** `docker run --env-file` keeps quotes, and a file with Windows line ends leaves a carriage return. */
export function unquote(value = ""): string {
  return value
    .trim()
    .replace(/^(["'])(.*)\1$/s, "$2")
    .trim();
}

/** dotenv passes over what it cannot read without a word. */
function faultOfLine(line: string | undefined, name: string): string | undefined {
  if (line === undefined) return undefined;
  if (!(name in parse(line))) return `is not set by this line. Write it as ${name}=value.`;
  const isCut = /^[^=#]*=\s*[^\s"'`#]+#/.test(line);
  return isCut
    ? 'is cut short at a #, which starts a comment. Put it in "quotes"; in a URL, write %23.'
    : undefined;
}
