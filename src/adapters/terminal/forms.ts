import { type Form, type FormField, MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { ClickEvent } from "../../ports/events.js";

const CLEAR = "/clear";
const CANCEL = "/cancel";
const INSTRUCTIONS = `Enter keeps a value, ${CLEAR} removes it, and ${CANCEL} leaves the card as it is.`;

export type Step = { ask: string } | { submit: Pick<ClickEvent, "text" | "values"> } | "cancel";

/** A form that is filled in line by line. */
export interface OpenForm {
  opening: string;
  take(line: string): Step;
}

export function openForm(form: Form): OpenForm {
  const [first, ...rest] = form.fields ?? [];
  return first ? fieldByField(form.title, first, rest) : oneText(form);
}

function oneText({ label, maxLength }: Form): OpenForm {
  return {
    opening: `${label} (an empty line cancels):`,
    take(text) {
      if (text === "") return "cancel";
      return text.length > maxLength ? { ask: tooLong(text, maxLength) } : { submit: { text } };
    },
  };
}

function fieldByField(title: string, first: FormField, rest: FormField[]): OpenForm {
  const values = new Map<string, string>();
  let field = first;
  let earlierLines = "";
  return {
    opening: `${title}. ${INSTRUCTIONS}\n\n${questionFor(first)}`,
    take(line) {
      if (line === CANCEL) return "cancel";
      if (field.multiline && line.endsWith("\\")) {
        earlierLines += `${line.slice(0, -1)}\n`;
        return { ask: "Next line:" };
      }
      const typed = earlierLines + line;
      earlierLines = "";
      if (typed !== "") {
        const value = typed === CLEAR ? "" : typed;
        const problem = problemWith(value, field);
        if (problem) return { ask: problem };
        values.set(field.name, value);
      }
      const next = rest.shift();
      if (!next) return { submit: { text: "", values: Object.fromEntries(values) } };
      field = next;
      return { ask: questionFor(next) };
    },
  };
}

function questionFor({ label, value, options, multiline }: FormField): string {
  const hint = options ? options.join(", ") : multiline && "end a line with \\ to add another";
  const question = hint ? `${label} (${hint})` : label;
  if (!multiline) return `${question} [${value}]:`;
  return `${question}:\n${value.replace(/^/gm, "    ")}`;
}

function problemWith(value: string, { label, optional, options }: FormField): string | undefined {
  if (value === "") return optional ? undefined : `${label} needs a value. Type one, or Enter to keep it:`;
  if (options && !options.includes(value)) return `Please type one of ${options.join(", ")}:`;
  return value.length > MAX_FIELD_LENGTH ? tooLong(value, MAX_FIELD_LENGTH) : undefined;
}

function tooLong({ length }: string, maxLength: number): string {
  return `That is ${length} characters; the most is ${maxLength}. Please shorten it:`;
}
