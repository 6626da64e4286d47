import { z } from "zod";
import type { CommandAction, Parameter } from "../../ports/settings.js";
import { byForm, mustBe, named, nonBlank, refuse, scalar, text } from "../fields.js";
import { isFreeText } from "./parameters.js";
import {
  bareVariableFault,
  CALL_VALUES,
  type Fault,
  type Field,
  fieldsIn,
  namesIn,
  textBefore,
  VARIABLE_NAME,
} from "./template.js";

const QUOTED = /"((?:\\"|[^"])*)"|'([^']*)'/g;
const WORD = /(?:[^\s"']|"(?:\\"|[^"])*"|'[^']*')+/g;
const QUOTED_OR_CONTINUED = new RegExp(`${QUOTED.source}|\\s\\\\\\s`, "g");
const SHELL_SYNTAX = /[|;&<>`]|\$\(|\\(?=\s)|(?<=^|\s)#/;
const HOME_FAULT = `holds ~, which only a shell expands. Write $\{HOME}.`;
const SHELL = /(^|\/)(ba|da|z|k|a|fi)?sh$/;

/** Splits at spaces and honours quotes. What only a shell could do is refused, not passed on as text. */
const commandLine = nonBlank("a command such as kubectl get pods -n {namespace}").transform(
  (typed, context) => {
    const line = typed.replace(QUOTED_OR_CONTINUED, (found) => (/^\s/.test(found) ? "\t" : found));
    const unquoted = line.replace(QUOTED, "_");
    const symbol = SHELL_SYNTAX.exec(unquoted)?.[0];
    if (/["']/.test(unquoted))
      return refuse(context, "has a quote with no partner. Close it, or write a list.");
    if (symbol) {
      const fix = "Put it in quotes if it is text, or else move the command into a script.";
      return refuse(context, `holds ${symbol}, but no shell runs it. ${fix}`);
    }
    if (unquoted.includes("\n"))
      return refuse(context, "has several lines. End each but the last with a \\.");
    if (/(^|\s)~/.test(unquoted)) return refuse(context, HOME_FAULT);
    // A shell expands variables inside double quotes too.
    const fault = bareVariableFault(line.replace(QUOTED, "_$1 "));
    if (fault) return refuse(context, `${fault} To pass it on as text, put it in 'single quotes'.`);
    return (line.match(WORD) ?? []).map((word) =>
      word.replace(QUOTED, (_, double?: string, single = "") => double?.replaceAll('\\"', '"') ?? single),
    );
  },
);

/** Unlike `text`, it keeps the spaces at its ends. */
const argument = z
  .unknown()
  .transform((value, context) =>
    typeof value === "string" ? value : refuse(context, mustBe('one argument, in "quotes"', value)),
  );

export const commandKeys = {
  command: byForm<string[]>((value) => (Array.isArray(value) ? z.array(argument) : commandLine)).optional(),
  env: named(
    scalar("a variable's name", (typed) => (VARIABLE_NAME.test(typed) ? typed : undefined)),
    text,
  ),
  cwd: nonBlank("a folder").optional(),
};

export function commandFields({ argv, env, cwd }: CommandAction): Field[] {
  return [...fieldsIn(argv, ["command"]), ...fieldsIn(env, ["env"]), ...fieldsIn(cwd, ["cwd"])];
}

export function commandFaults(
  { argv, env, cwd }: CommandAction,
  parameters: Map<string, Parameter>,
): Fault[] {
  const faults = [
    { key: ["command"], message: programFault(argv[0]) },
    ...argv.map((_, index) => ({ key: ["command", index], message: argumentFault(argv, index, parameters) })),
    ...fieldsIn(env, ["env"]).map(({ key, template }) => ({
      key,
      message: unexpandedFault(template) ?? sharingFault(template, parameters),
    })),
    {
      key: ["cwd"],
      message: namesIn(cwd, "parameter")[0]
        ? "holds a parameter. Name one fixed folder."
        : unexpandedFault(cwd),
    },
  ];
  return faults.filter((fault): fault is Fault & (typeof faults)[number] => fault.message !== undefined);
}

function unexpandedFault(template: string): string | undefined {
  return /^~(\/|$)/.test(template) ? HOME_FAULT : bareVariableFault(template);
}

/** What holds a missing optional value is left out whole, and a value that was approved must not go with it. */
function sharingFault(template: string, parameters: Map<string, Parameter>): string | undefined {
  const names = namesIn(template, "parameter");
  const optional = names.find((name) => parameters.get(name)?.optional);
  const other = optional && names.find((name) => name !== optional);
  return (
    other &&
    `would lose {${other}} whenever {${optional}}, which is optional, is left out. Separate them, or give it a default.`
  );
}

function programFault(program: string | undefined): string | undefined {
  if (!program) return "names no program. Start it with one, such as kubectl.";
  if (/^\w+=/.test(program)) return "starts by setting a variable, which takes a shell. Move that under env.";
  if (namesIn(program, "parameter").length > 0)
    return "has a parameter in its program. Name one fixed program.";
  return undefined;
}

function argumentFault(
  argv: string[],
  index: number,
  parameters: Map<string, Parameter>,
): string | undefined {
  const template = argv[index] ?? "";
  const previous = argv[index - 1] ?? "";
  const isScript = /^-\w*c\w*$/.test(previous) && argv.slice(0, index).some((word) => SHELL.test(word));

  for (const name of namesIn(template, "parameter")) {
    const parameter = parameters.get(name);
    const before = textBefore(template, name);
    const isFlagValue = /^-.*=/s.test(before);
    if (isScript && isFreeText(parameter)) {
      return `puts {${name}} into a shell script, where it could run anything. Pass it under env instead.`;
    }
    if (before.startsWith("-") && !isFlagValue && parameter?.type === "string" && !parameter.enum) {
      const other = CALL_VALUES.has(name) ? "" : ", or give it an enum";
      return `lets {${name}} complete a flag's name. Write "--flag={${name}}" or "-f {${name}}"${other}.`;
    }
    // Leaving out any other argument would give the rest another meaning.
    const isLastOperand = index === argv.length - 1 && !/^-(?!-$)[^=]*$/.test(previous);
    if (parameter?.optional && !isFlagValue && !isLastOperand) {
      return `cannot do without {${name}}, which is optional. Write "--flag={${name}}", or give it a default.`;
    }
  }
  return sharingFault(template, parameters);
}
