import type { z } from "zod";
import type { ToolSettings } from "../ports/settings.js";
import { approval } from "./approval.js";
import { cardKeys, EMPTY_CARD_KEYS } from "./cards.js";
import { type Declaration, declarationKeys, toDeclaration } from "./declared/declaration.js";
import { rate, timeout } from "./durations.js";
import { flag, list, named, oneOf, refuse, scalar, section, unlessEmpty } from "./fields.js";

export const toolPattern = scalar(
  "one tool's name, in letters, digits, _ and -, with * as a wildcard",
  (typed) => (/^[\w*-]+$/.test(typed) ? typed : undefined),
);

const argumentName = scalar("one argument's name", (typed) => (/^[^,]+$/.test(typed) ? typed : undefined));

const entryKeys = section({
  enabled: flag.optional(),
  effect: oneOf("read", "write").optional(),
  timeout: timeout.optional(),
  idempotent: flag.optional(),
  trusted: flag.optional(),
  sends: flag.optional(),
  secrets: list(argumentName).optional(),
  rateLimit: rate.optional(),
  rateLimitPerUser: rate.optional(),
  rateLimitPerChannel: rate.optional(),
  approval: approval.optional(),
  ...cardKeys,
  ...declarationKeys,
}).transform((given, context) => {
  const { timeout: timeoutMs, description, parameters, http, command, env, cwd, ...rest } = given;
  // Absent keys stay absent, so that the entries that match one tool can be merged.
  const settings: ToolSettings = timeoutMs === undefined ? rest : { ...rest, timeoutMs };
  return {
    settings,
    declaration: toDeclaration({ description, parameters, http, command, env, cwd }, settings, context),
  };
});

const entry = unlessEmpty(EMPTY_CARD_KEYS, entryKeys);

export interface ToolEntries {
  tools: Map<string, ToolSettings>;
  declared: Map<string, Declaration>;
}

/** The `tools` section, which both adjusts tools and declares new ones. */
export const toolEntries: z.ZodType<ToolEntries> = named(toolPattern, entry).transform((entries, context) => {
  const sorted: ToolEntries = { tools: new Map(), declared: new Map() };
  for (const [name, { settings, declaration }] of entries) {
    sorted.tools.set(name, settings);
    if (!declaration) continue;
    if (name.includes("*") || name.length > 64) {
      refuse(context, "declares a tool, so it needs a name of at most 64 characters, with no *.", [name]);
    }
    sorted.declared.set(name, declaration);
  }
  return sorted;
});
