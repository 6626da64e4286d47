import type { Form, FormField } from "../ports/content.js";
import type { ClickEvent } from "../ports/events.js";
import { asText, type Json } from "../ports/json.js";

export interface FormInput {
  /** For a form with one text field. */
  text?: string;
  /** For `Edit…`: the arguments to change. `null` empties one. */
  values?: Record<string, Json | undefined>;
}

/** What a platform would send for this input. It throws for values that nobody could enter there. */
export function fillIn(
  label: string,
  form: Form | undefined,
  { text, values }: FormInput,
): Pick<ClickEvent, "text" | "values"> {
  const fields = form?.fields;
  if (form && !text && !values) {
    throw new Error(`"${label}" opens a form. Pass { ${fields ? "values" : "text"} } to fill it in.`);
  }
  if (!values) return { text };
  if (!fields) {
    throw new Error(
      `"${label}" has no fields, so it takes no values. ${form ? "Pass { text }" : 'Press "Edit…"'} instead.`,
    );
  }
  const typed = Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]): [string, string] => [name, asText(value ?? "")]);
  for (const [name, value] of typed) checkField(fields, name, value, form.maxLength);
  return { text, values: Object.fromEntries(typed) };
}

function checkField(fields: FormField[], name: string, value: string, maxLength: number): void {
  const field = fields.find((each) => each.name === name);
  if (!field) {
    throw new Error(`The form has no field "${name}". It has ${fields.map((each) => each.name).join(", ")}.`);
  }
  if (value === "" && !field.optional) throw new Error(`The form needs a value for "${name}".`);
  if (value.length > maxLength) throw new Error(`"${name}" takes at most ${maxLength} characters.`);
  if (value !== "" && field.options && !field.options.includes(value)) {
    throw new Error(`"${name}" has no option "${value}". It has ${field.options.join(", ")}.`);
  }
}
