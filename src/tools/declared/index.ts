import { statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { fieldsOf } from "../../config/declared/declaration.js";
import { isSafeMethod } from "../../config/declared/http.js";
import { namesIn } from "../../config/declared/template.js";
import { setupError } from "../../config/problems.js";
import { proxiesIn, proxySecrets } from "../../config/proxies.js";
import { unquote } from "../../config/variables.js";
import type { DeclaredTool, Parameter, Settings } from "../../ports/settings.js";
import { mergeMatching } from "../../util/globs.js";
import { Mask } from "../../util/secrets.js";
import { type Tool, ToolError } from "../define-tool.js";
import { argumentSchema } from "./argument-schema.js";
import { callValuesOf, SAMPLE_CALL_VALUES } from "./call-values.js";
import { buildCommandLine } from "./command-line.js";
import { type Arguments, fill, type Values } from "./fill.js";
import { type Answer, sendRequest } from "./http.js";
import { buildRequest } from "./http-request.js";

/** Shorter values, such as `eu` or `1`, turn up in any text by chance. */
const SHORTEST_MASKED = 4;
const SHORTEST_INSIDE_A_WORD = 8;

/** The tools that `errand.yaml` declares. Throws one `SetupError` for all that `env` and the folder lack. */
export function declaredTools(settings: Settings, env: NodeJS.ProcessEnv, folder: string): Tool[] {
  const problems: string[] = [];
  const proxies = proxiesIn(env);
  // A command is given them, and may print them.
  const ofProxies = proxySecrets(env)
    .filter(({ length }) => length >= SHORTEST_MASKED)
    .map((secret): [string, string] => [secret, "[secret]"]);
  const tools = [...settings.declared].map(([name, declared]): Tool => {
    const { description, parameters, action } = declared;
    const own = mergeMatching(settings.tools, name);
    const effect = own.effect ?? (action.kind === "http" && isSafeMethod(action.method) ? "read" : "write");
    const needed = fieldsOf(action).flatMap(({ template }) => namesIn(template, "variable"));
    const variables = new Map(needed.map((variable) => [variable, unquote(env[variable])]));
    const valuesOf = (args: Arguments): Values => ({ args, parameters, variables });
    if (own.enabled !== false) problems.push(...setupFaults(declared, valuesOf({}), folder));

    const masked = [...variables].filter(([, value]) => value.length >= SHORTEST_MASKED);
    const mask = new Mask(
      [...ofProxies, ...masked.map(([variable, value]): [string, string] => [value, `$\{${variable}}`])],
      SHORTEST_INSIDE_A_WORD,
    );
    /** Checks the values and builds the call, but does not make it yet. */
    function prepare(args: Arguments): (signal: AbortSignal) => Promise<Answer> {
      const values = valuesOf(args);
      if (action.kind === "http") {
        const request = buildRequest(action, values);
        return (signal) => sendRequest(request, { isWrite: effect === "write", proxies, mask, signal });
      }
      const line = buildCommandLine(action, values);
      const cwd = resolve(folder, fill(action.cwd, values));
      return async (signal) =>
        (await import("./command.js")).runCommand(line, { cwd, env, proxies, mask, signal });
    }

    const schema = schemaOf(parameters, (args) => prepare({ ...args, ...SAMPLE_CALL_VALUES }));
    return {
      name,
      description,
      effect,
      schema,
      execute: async (args: Arguments, context) =>
        prepare({ ...args, ...callValuesOf(context) })(context.signal),
    };
  });
  if (problems.length > 0) throw setupError(problems);
  return tools;
}

/** Rehearses each call, so that nobody is asked to approve a value that would then be refused. */
function schemaOf(
  parameters: Map<string, Parameter>,
  rehearse: (args: Arguments) => unknown,
): z.ZodType<Arguments> {
  const shape = [...parameters].map(([name, parameter]): [string, z.ZodType<Arguments[string]>] => {
    const { description, optional, default: fallback } = parameter;
    const value = description ? argumentSchema(parameter).describe(description) : argumentSchema(parameter);
    if (fallback !== undefined) return [name, value.default(fallback)];
    return [name, optional ? value.optional() : value];
  });
  return z.object(Object.fromEntries(shape)).superRefine((args, context) => {
    try {
      rehearse(args);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      context.addIssue({ code: "custom", message: error.message });
    }
  });
}

/** What the declaration alone cannot show. No message holds a variable's value. */
function setupFaults({ action, locate }: DeclaredTool, values: Values, folder: string): string[] {
  const faults = fieldsOf(action).flatMap(({ key, template }) =>
    namesIn(template, "variable").flatMap((name) => {
      const value = values.variables.get(name);
      if (!value) return `${locate(key)} needs ${name}, which is not set. Set it in .env.`;
      const isBadHeader = key[1] === "headers" && action.kind === "http" && /[^\t -~]/.test(value);
      return isBadHeader ? `${locate(key)} needs ${name} to be one line of ASCII text. Copy it again.` : [];
    }),
  );
  if (faults.length > 0) return faults;

  if (action.kind === "command") {
    return isFolder(resolve(folder, fill(action.cwd, values)))
      ? []
      : [
          `${locate(["cwd"])} is not a folder. Name one that exists; a relative path starts at the bot folder.`,
        ];
  }
  const fault = addressFault(action.url, values);
  return fault ? [`${locate(["http", "url"])} ${fault}`] : [];
}

function addressFault(template: string, values: Values): string | undefined {
  const [url, other] = ["a", "b"].map((sample) => URL.parse(fill(template, values, () => sample)));
  if (!url || !/^https?:$/.test(url.protocol)) {
    return "is not an http:// or https:// address. Check it, and any variable in it.";
  }
  if (url.origin !== other?.origin) return "has a parameter in its host. Check the variable ahead of it.";
  if (url.username || url.password) {
    return "holds a user name or password. Send an Authorization header instead.";
  }
  return undefined;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
