import { isDeepStrictEqual } from "node:util";
import { Attachments, type BlobStore, LIMITS, sharesIn, uncomparable } from "../agent/index.js";
import { messageOf } from "../ports/errors.js";
import type { JsonObject } from "../ports/json.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import type { Store } from "../ports/store.js";
import { LOAD_SKILL, type Scope, SEARCH_KNOWLEDGE, type Skill, type Toolbox } from "../ports/tools.js";
import { pause } from "../util/async.js";
import { clip } from "../util/text.js";
import { type Checked, checkArguments, isEmpty } from "./arguments.js";
import { askUser } from "./builtin/ask-user.js";
import { delegateTool } from "./builtin/delegate.js";
import { factTools } from "./builtin/facts.js";
import { findTools } from "./builtin/find-tools.js";
import { planTool } from "./builtin/plan.js";
import { readResult } from "./builtin/read-result.js";
import { withdraw } from "./builtin/withdraw.js";
import { previewCall } from "./cards/preview.js";
import type { Tool } from "./define-tool.js";
import { type Definition, fromTool } from "./definitions.js";
import { type Entry, Registry } from "./registry.js";
import { Runner } from "./runner.js";
import { shortlist } from "./shortlist.js";
import type { ToolSource } from "./source.js";

/** Only in the first seconds after a start does a request wait for servers that it may not need. */
const START_GRACE_MS = 3000;
const NAMED_TOOL_WAIT_MS = 30_000;

interface ToolboxOptions {
  tools: Tool[];
  /** Those that need more than the store. */
  builtins?: Definition[];
  source?: ToolSource;
  skills?: Skill[];
  settings: Settings;
  store: BlobStore & Pick<Store, "readJournal">;
  attachments?: Attachments;
  log: Log;
}

/** The one way to a tool, for the model, a plan and the `run` command alike. */
export function createToolbox({
  tools,
  builtins = [],
  source,
  skills = [],
  settings,
  store,
  log,
  attachments = new Attachments([], store),
}: ToolboxOptions): Toolbox {
  const graceEndsAt = Date.now() + START_GRACE_MS;
  const runner = new Runner(settings, store, attachments, log);

  const toolbox: Toolbox = {
    async whenListed(tool) {
      const namedWaitMs = tool !== undefined && source?.isPending(tool) ? NAMED_TOOL_WAIT_MS : 0;
      const waitMs = tool === undefined ? graceEndsAt - Date.now() : namedWaitMs;
      if (!source || waitMs <= 0) return;
      const done = new AbortController();
      await Promise.race([source.tried(tool), pause(waitMs, done.signal)]).finally(() => done.abort());
    },
    offer: (scope) => registry.offered(scope).map(({ spec, summary }) => ({ ...spec, summary })),
    shortlist: (scope, tokens) => shortlist(registry.offered(scope), scope, tokens).map(({ spec }) => spec),
    guides: (shown) => source?.guides?.(shown.map(({ name }) => name)) ?? [],
    skills: (scope) => (registry.find(LOAD_SKILL, scope) ? skills : []),
    outages: () => (source?.status() ?? []).filter(({ problem }) => problem).map(({ name }) => name),
    get accounts() {
      return source?.accounts;
    },
    traits: (tool) => registry.traits(tool),

    async check(tool, json, scope) {
      await toolbox.whenListed(tool);
      const entry = registry.find(tool, scope);
      if (entry) return checkArguments(entry.spec, json, (given) => validate(entry, given, scope));
      const signIn = source?.signInFor?.(tool);
      if (signIn && registry.find(signIn, scope) && json.length <= LIMITS.argumentCharacters) {
        return { tool: signIn, args: { tool, arguments: json } };
      }
      const names = toolbox.shortlist(scope, sharesIn(settings, scope.place).tools).map(({ name }) => name);
      return {
        problem: `There is no tool "${clip(tool, 64)}" here. Available: ${clip(names.join(", "), 1000) || "none"}.`,
      };
    },

    async preview(invocation, options) {
      await toolbox.whenListed(invocation.tool);
      const entry = registry.find(invocation.tool, invocation);
      return previewCall(entry, invocation, { registry, toolbox }).then(
        (call) => runner.read(...call, options),
        (error: unknown) => ({ problem: messageOf(error) }),
      );
    },

    async run(invocation, options) {
      await toolbox.whenListed(invocation.tool);
      const entry = registry.find(invocation.tool, invocation);
      if (entry?.traits.fingerprint === invocation.fingerprint) {
        const result = await runner.run(entry, invocation, options);
        const { tool, arguments: json } = invocation.args;
        if (result.status !== "ok" || !entry.signsIn || typeof tool !== "string") return result;
        const checked = await toolbox.check(tool, String(json ?? ""), invocation);
        return {
          ...result,
          next:
            "tool" in checked ? { tool, problem: "The server lists no such tool." } : { tool, ...checked },
        };
      }
      return {
        status: "failed",
        text: `Not run: the tool ${entry ? "has changed" : "is not available here at the moment"}.`,
      };
    },
  };

  /** A helper is of use only where there is something to look up. */
  const hasSources = (scope: Scope): boolean =>
    registry
      .offered({ ...scope, isHelper: true })
      .some(({ tier, spec }) => tier === "team" || tier === "outside" || spec.name === SEARCH_KNOWLEDGE);
  const own = [
    askUser,
    withdraw,
    readResult,
    delegateTool(hasSources),
    ...factTools(store, settings),
    planTool(toolbox),
    findTools(() => registry),
  ];
  const registry: Registry = new Registry([...own, ...tools.map(fromTool), ...builtins], source, settings);
  return toolbox;
}

async function validate(entry: Entry, given: JsonObject, scope: Scope): Promise<Checked> {
  const checked = await entry.validate(given, scope);
  if ("problem" in checked) return checked;
  const { args } = checked;
  const path = uncomparable(entry.traits, args);
  if (path)
    return { problem: `${path} must be a plain number, such as 1500.50, since its approval depends on it.` };
  // If its author's function throws, that is better known now than at the gate.
  entry.traits.subject?.(args);
  // An edit must start from what was given, or the schema would convert a value twice.
  const isConverted = Object.entries(given).some(
    ([key, value]) => !isEmpty(value) && !isDeepStrictEqual(value, args[key]),
  );
  return isConverted ? { args, given } : { args };
}
