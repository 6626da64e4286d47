import type { z } from "zod";
import type { DeclaredTool, ToolSettings } from "../../ports/settings.js";
import { nonBlank, refuse } from "../fields.js";
import { commandFaults, commandFields, commandKeys } from "./command.js";
import { http, httpFaults, httpFields } from "./http.js";
import { parameters } from "./parameters.js";
import { CALL_VALUES, type Fault, type Field, namesIn, VARIABLE_NAME } from "./template.js";

export type Declaration = Omit<DeclaredTool, "locate">;

/** The keys of `tools.NAME` that make a tool, beside those that adjust one. */
export const declarationKeys = {
  description: nonBlank("text that tells the model when to use the tool").optional(),
  parameters,
  http: http.optional(),
  ...commandKeys,
};

export const CALL_VALUES_ADVICE = "Errand fills in {call.id}, {requester.id} and {requester.name}.";

type Given = z.output<z.ZodObject<typeof declarationKeys>>;

export function fieldsOf(action: Declaration["action"]): Field[] {
  return action.kind === "http" ? httpFields(action) : commandFields(action);
}

/** Undefined for an entry that only adjusts a tool from elsewhere. */
export function toDeclaration(
  given: Given,
  settings: ToolSettings,
  context: z.RefinementCtx,
): Declaration | undefined {
  const { description, parameters, http, command, env, cwd } = given;
  if (http && command) return refuse(context, "has both http and command. Keep one, or make two tools.");
  if (!command && (env.size > 0 || cwd)) {
    return refuse(context, "applies only to a tool with a command. Remove it.", [cwd ? "cwd" : "env"]);
  }
  const action = command
    ? { kind: "command" as const, argv: command, env: Object.fromEntries(env), cwd: cwd ?? "." }
    : http;
  if (!action) {
    if (!description && parameters.size === 0) return undefined;
    return refuse(context, "describes a tool that does nothing. Add http or command.");
  }
  if (!description) refuse(context, "needs a description that tells the model when to use it.");

  const fillable = new Map([...parameters, ...CALL_VALUES]);
  const faults = [
    ...nameFaults(fieldsOf(action), [...parameters.keys()], settings),
    ...(action.kind === "http" ? httpFaults(action, fillable) : commandFaults(action, fillable)),
  ];
  for (const { key, message } of faults) refuse(context, message, key);
  return { description: description ?? "", parameters, action };
}

function nameFaults(
  fields: Field[],
  declared: string[],
  { secrets = [], approval = [] }: ToolSettings,
): Fault[] {
  const faults: Fault[] = [];
  const unknown = (name: string): boolean => !declared.includes(name);
  const known = `The parameters are: ${declared.join(", ") || "none"}.`;

  for (const { key, template } of fields) {
    for (const name of new Set(namesIn(template, "parameter").filter(unknown))) {
      if (CALL_VALUES.has(name)) continue;
      const fix = `Add it under parameters, or write \\{${name}} for the text itself.`;
      const own = /^(call|requester)/i.test(name) ? ` ${CALL_VALUES_ADVICE}` : "";
      faults.push({ key, message: `uses {${name}}, which is not a parameter. ${fix} ${known}${own}` });
    }
    if (namesIn(template, "variable").some((name) => !VARIABLE_NAME.test(name))) {
      faults.push({
        key,
        message: `holds a $\{…} with more than a name in it. Write $\{NAME}, and set NAME in .env.`,
      });
    }
  }
  const used = fields.flatMap(({ template }) => namesIn(template, "parameter"));
  for (const name of declared.filter((name) => !used.includes(name))) {
    faults.push({
      key: ["parameters", name],
      message: `is never used. Write {${name}} where its value goes, or remove it.`,
    });
  }
  const tested = approval.flatMap(({ when }) => when.map(({ path }) => path.join(".")));
  for (const [key, names] of Object.entries({ secrets, approval: tested })) {
    const stray = names.find(unknown);
    if (stray) faults.push({ key: [key], message: `names ${stray}, which is not a parameter. ${known}` });
  }
  return faults;
}
