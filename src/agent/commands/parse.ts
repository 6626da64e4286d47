import type { JsonObject } from "../../ports/json.js";
import { parsePairs } from "../calls/typed-arguments.js";

const PLAIN_COMMANDS = [
  "help",
  "tools",
  "status",
  "memory",
  "usage",
  "audit",
  "approvals",
  "accounts",
  "schedules",
  "reset",
] as const;

export type Command =
  | { name: (typeof PLAIN_COMMANDS)[number] }
  /** `targets` are ids of facts, or `me`, or `all`. */
  | { name: "forget"; targets: string[] }
  | { name: "cancel"; scheduleId: string }
  | { name: "disconnect"; server: string }
  | { name: "revoke"; grantId?: string }
  /** Never typed: with no model, any other message is looked up in the documents. */
  | { name: "search" }
  /** `pairs` is undefined if what follows the tool's name is not `key=value` pairs. Undo gives `args` instead. */
  | { name: "run"; tool?: string; pairs?: [string, string][]; args?: JsonObject };

const FACT_ID = /^f\d[0-9a-f]{4}$/;
const GRANT_ID = /^g\d[0-9a-f]{4}$/;
const SCHEDULE_ID = /^s\d[0-9a-f]{4}$/;
/** A message without the capitals, closing punctuation and backticks that typing and pasting add. */
export function bareWords(text: string): string {
  const short = text.length > 500 ? text : unwrap(text).replace(/[.!?]{1,5}$/, "");
  return short.trim().toLowerCase();
}

export function voteIn(text: string): "approve" | "deny" | undefined {
  const word = bareWords(text);
  return word === "approve" || word === "deny" ? word : undefined;
}

/** Undefined for an ordinary sentence, even one that starts with a command's name. */
export function parseCommand(
  text: string,
  isTool: (name: string) => boolean,
  hasAccounts = false,
): Command | undefined {
  const [first, ...rest] = bareWords(text).split(/[\s,]+/);
  const [, server] = /^(?:accounts )?disconnect (\S+)$/.exec(bareWords(text)) ?? [];
  if (server && hasAccounts) return { name: "disconnect", server };
  if (hasAccounts && bareWords(text) === "disconnect") return { name: "accounts" };
  const plain = PLAIN_COMMANDS.find((name) => name === first);
  if (plain) return rest.length === 0 ? { name: plain } : undefined;
  if (first === "cancel" && SCHEDULE_ID.test(rest.join(" "))) {
    return { name: "cancel", scheduleId: rest.join() };
  }
  if (first === "revoke" && (rest.length === 0 || GRANT_ID.test(rest.join(" "))))
    return { name: "revoke", grantId: rest[0] };
  if (first === "forget") {
    const isGroup = rest.length === 1 && (rest[0] === "me" || rest[0] === "all");
    return isGroup || rest.every((id) => FACT_ID.test(id)) ? { name: "forget", targets: rest } : undefined;
  }
  return first === "run" ? parseRun(unwrap(text).slice("run".length).trim(), isTool) : undefined;
}

function parseRun(text: string, isTool: (name: string) => boolean): Command | undefined {
  const [tool] = /^[\w-]+(?=\s|$)/.exec(text) ?? [];
  if (!tool) return /^[.!?]*$/.test(text) ? { name: "run" } : undefined;
  const rest = text.slice(tool.length).trim();
  const pairs = parsePairs(rest);
  if (pairs) return isTool(tool) || pairs.length > 0 ? { name: "run", tool, pairs } : undefined;
  // "run refund reason=two words" is a command with a slip in it; "run refund for Ann" is a sentence.
  return isTool(tool) && /^[\w.-]+\s?=/.test(rest) ? { name: "run", tool } : undefined;
}

function unwrap(text: string): string {
  return text
    .trim()
    .replace(/^(`|```)([^`]+)\1$/, "$2")
    .trim();
}

export const isStop = (text: string): boolean => bareWords(text) === "stop";

/** It waits for no model and no card. */
export const isInstant = (command: Command | undefined): boolean =>
  command !== undefined && command.name !== "run";
