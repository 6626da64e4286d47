import { z } from "zod";
import {
  type FormField,
  MAX_FIELD_LENGTH,
  MAX_FORM_FIELDS,
  MAX_LABEL_LENGTH,
} from "../../../ports/content.js";
import type { Json, JsonObject } from "../../../ports/json.js";
import { NEED_MESSAGE_LENGTH } from "../../../ports/suspension.js";
import { clip, headOf, oneLine } from "../../../util/text.js";
import { distinguisher, type Kind, kindOf, PROPERTY, Unaskable } from "./fields.js";

const NAME_LENGTH = 40;
const SHORTEST_PROSE = 40;
/** Past this many fields, Discord has the later ones typed as key=value. */
const ALWAYS_SHOWN = 5;

const SCHEMA = z.object({
  properties: z.record(z.string(), z.unknown()).default({}),
  required: z.array(z.string()).default([]),
});

interface Field extends Kind, Pick<FormField, "name" | "label"> {
  /** The server's name for it. */
  key: string;
  description: string;
  isRequired: boolean;
}

/** A server's requested schema, as a form. Throws `Unaskable` if it does not fit one. */
export class Form {
  readonly message: string;
  readonly #fields: Field[];

  constructor(message: string, requestedSchema: unknown) {
    this.#fields = fieldsIn(requestedSchema);
    this.message = describe(message, this.#fields);
  }

  /** With the defaults, or else with what was typed before. */
  fields(typed: Record<string, string> = {}): FormField[] {
    const earlier = new Map(Object.entries(typed));
    return this.#fields.map(({ name, label, options, ...field }) => {
      const value = headOf(earlier.get(name) ?? field.value, MAX_FIELD_LENGTH);
      const option = options?.find((each) => field.read(each) === field.read(value));
      return {
        name,
        label,
        value: options ? (value && option) || "" : value,
        optional: !field.isRequired || field.whenEmpty !== undefined,
        multiline: field.multiline ?? false,
        ...(options && { options }),
      };
    });
  }

  /** A problem never quotes an answer, since others can read the card. */
  read(values: Record<string, string>): { content: JsonObject } | { problem: string } {
    const typed = new Map(Object.entries(values));
    const content: [string, Json][] = [];
    const problems: string[] = [];
    for (const { key, name, label, rule, isRequired, ...field } of this.#fields) {
      const text = typed.get(name) ?? field.value;
      typed.delete(name);
      const isEmpty = text.trim() === "";
      if (isEmpty && !isRequired) continue;
      const value = isEmpty ? field.whenEmpty : field.read(text);
      if (value !== undefined) content.push([key, value]);
      else problems.push(isEmpty ? `${label} needs a value.` : `${label} must be ${rule}.`);
    }
    if (typed.size > 0)
      problems.push(`The only keys are ${this.#fields.map(({ name }) => name).join(", ")}.`);
    return problems.length > 0 ? { problem: problems.join(" ") } : { content: Object.fromEntries(content) };
  }
}

function fieldsIn(requestedSchema: unknown): Field[] {
  const { data } = SCHEMA.safeParse(requestedSchema);
  if (!data) throw new Unaskable("its form is not valid MCP");
  const properties = Object.entries(data.properties);
  if (properties.length > MAX_FORM_FIELDS) {
    throw new Unaskable(`its form has ${properties.length} fields, and the most is ${MAX_FORM_FIELDS}`);
  }
  const distinctName = distinguisher(NAME_LENGTH, (count) => `_${count}`);
  const distinctLabel = distinguisher(MAX_LABEL_LENGTH);
  const fields = properties.map(([key, given]): Field => {
    try {
      const { data: property } = PROPERTY.safeParse(given);
      if (!property) throw new Unaskable("is not text, a number, a boolean or a choice");
      // Only such a name can be typed as key=value.
      const name = distinctName(key.replace(/[^\w.-]+/g, "_").slice(0, NAME_LENGTH - 5) || "_");
      const title = oneLine(property.title) || oneLine(key) || name;
      const description = oneLine(`${title.length > MAX_LABEL_LENGTH ? title : ""} ${property.description}`);
      const isRequired = data.required.includes(key);
      return { ...kindOf(property), key, name, label: distinctLabel(title), description, isRequired };
    } catch (error) {
      if (!(error instanceof Unaskable)) throw error;
      throw new Unaskable(`its field ${JSON.stringify(clip(key, MAX_LABEL_LENGTH))} ${error.message}`);
    }
  });
  // What must be filled in gets an input of its own, as far as there is room.
  if (fields.length > ALWAYS_SHOWN) fields.sort((a, b) => Number(b.isRequired) - Number(a.isRequired));
  return fields;
}

/** The longest prose is cut first. Rules and choices never are, since nobody could answer without them. */
function describe(message: string, fields: Field[]): string {
  const line = (field: Field, index: number, room: number): string | [] => {
    const mayBeTyped = fields.length > ALWAYS_SHOWN && index >= ALWAYS_SHOWN - 1;
    const rule = (field.needsHint || mayBeTyped) && field.rule;
    const notes = [mayBeTyped && `key ${field.name}`, mayBeTyped && field.isRequired && "required", rule];
    const hint = notes.filter(Boolean).join("; ");
    const description = clip(field.description, room);
    if (!hint && !description) return [];
    return `• ${field.label}${description && `: ${description}`}${hint && ` (${hint})`}`;
  };
  for (let room = NEED_MESSAGE_LENGTH; room >= SHORTEST_PROSE; room = Math.floor(room * 0.9)) {
    const lines = [clip(message, room * 4), ...fields.flatMap((field, index) => line(field, index, room))];
    if (lines.join("\n").length <= NEED_MESSAGE_LENGTH) return lines.join("\n");
  }
  throw new Unaskable(`its form takes more than a card's ${NEED_MESSAGE_LENGTH} characters to explain`);
}
