import {
  type FormField,
  MAX_FIELD_LENGTH,
  MAX_FORM_FIELDS,
  MAX_LABEL_LENGTH,
  MAX_OPTION_LENGTH,
  MAX_OPTIONS,
} from "../../ports/content.js";
import type { ClickEvent } from "../../ports/events.js";
import { asText, type Json, type JsonObject } from "../../ports/json.js";
import type { Arguments, Toolbox } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import type { Call } from "../calls/state.js";
import { parametersOf, parsePairs, typedValue } from "../calls/typed-arguments.js";
import type { World } from "../runtime/change.js";
import { type Conversation, scopeOf } from "../runtime/conversation.js";
import { inWords } from "./arguments.js";
import type { OpenCard } from "./open-cards.js";

const LONGEST_LINE = 60;

type Tools = Pick<World, "tools">;

/** A field for each argument that fits in one, those with a value first. */
export function editableFields({ tools }: Tools, call: Call): FormField[] {
  const traits = tools.traits(call.tool) ?? { parameters: undefined };
  const schemas = parametersOf(traits);
  const required = traits.parameters?.required;
  const values = call.given ?? call.args;
  const fields = [...new Set([...Object.keys(values), ...schemas.keys()])].map((name): FormField => {
    const value = textOf(values[name]);
    const options = optionsIn(schemas.get(name));
    return {
      name,
      label: clip(inWords(name), MAX_LABEL_LENGTH),
      value,
      optional: value === "" || !(Array.isArray(required) && required.includes(name)),
      multiline: value.includes("\n") || value.length > LONGEST_LINE,
      ...(options && (value === "" || options.includes(value)) && { options }),
    };
  });
  return fields
    .filter(({ name, value }) => /^[\w.-]{1,64}$/.test(name) && value.length <= MAX_FIELD_LENGTH)
    .slice(0, MAX_FORM_FIELDS);
}

/** The arguments as the form leaves them, validated as the model's would be. */
export async function checkEdit(
  { turn, call }: OpenCard,
  { values = {}, text = "" }: ClickEvent,
  conversation: Conversation,
  tools: Toolbox,
): Promise<Arguments | { problem: string }> {
  await tools.whenListed(call.tool);
  const pairs = parsePairs(text.trim());
  if (!pairs)
    return { problem: 'Write each change as key=value, with quotes around spaces: note="two words".' };
  const schemas = parametersOf(tools.traits(call.tool) ?? {});
  const edited = new Map(Object.entries(call.given ?? call.args));
  for (const [name, typed] of [...Object.entries(values), ...pairs]) {
    const value = typed.replaceAll("\r\n", "\n");
    // Forms trim and change line ends, which is no edit.
    if (value.trim() === textOf(edited.get(name)).replaceAll("\r\n", "\n").trim()) continue;
    if (value.trim() === "") edited.delete(name);
    else edited.set(name, typedValue(value.includes("\n") ? value : value.trim(), schemas.get(name)));
  }
  return tools.check(call.tool, JSON.stringify(Object.fromEntries(edited)), scopeOf(turn, conversation));
}

function textOf(value: Json | undefined): string {
  return value === undefined || value === null ? "" : asText(value);
}

function optionsIn(schema: JsonObject | undefined): string[] | undefined {
  const values = schema?.type === "boolean" ? [true, false] : schema?.enum;
  const options = Array.isArray(values) ? [...new Set(values.map(textOf).filter(Boolean))] : [];
  const fit =
    options.length > 0 &&
    options.length <= MAX_OPTIONS &&
    options.every(({ length }) => length <= MAX_OPTION_LENGTH);
  return fit ? options : undefined;
}
