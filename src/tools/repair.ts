import { isObject, type Json, type JsonObject, parseJson } from "../ports/json.js";
import { isLongInteger, quoteLongIntegers } from "../util/long-numbers.js";
import { partsOf } from "./schema-parts.js";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
/** A string that passes none of these is no use as an empty one. */
const STRING_RULES = ["enum", "const", "format", "pattern", "minLength"];

/**
 * Gives each value the type that its schema wants, where it can mean only one thing: `"5"` for 5, a
 * list written as text, an empty value for an optional one. The rest is left for validation to refuse.
 */
export function repair(args: JsonObject, parameters: JsonObject): JsonObject {
  const formsOf = (schema: Json | undefined): JsonObject[] =>
    isObject(schema) ? partsOf(schema, parameters, ["allOf", "anyOf", "oneOf"]) : [];

  function repairValue(given: Json, schema: Json | undefined, isWrapped = false): Json {
    const forms = formsOf(schema);
    const types = typesOf(forms);
    const value = types.length === 0 || hasType(given, types) ? given : retyped(given, types);
    // Only once, since a schema may be a list of itself.
    if (!isWrapped && types.includes("array") && !hasType(value, types) && isOneItem(value)) {
      return [repairValue(value, only(forms, "items")?.items, true)];
    }
    if (typeof value === "string") return spelledAsListed(value, forms);
    if (Array.isArray(value)) {
      const items = only(forms, "items")?.items;
      return value.map((item) => repairValue(item, items));
    }
    const shape = only(forms, "properties");
    return isObject(value) && shape ? repairObject(value, shape) : value;
  }

  function repairObject(given: JsonObject, { properties, required }: JsonObject): JsonObject {
    const entries = Object.entries(given).flatMap(([key, value]): [string, Json][] => {
      const schema = isObject(properties) && Object.hasOwn(properties, key) ? properties[key] : undefined;
      const isOptional = !(Array.isArray(required) && required.includes(key));
      return isOptional && isUnused(value, formsOf(schema)) ? [] : [[key, repairValue(value, schema)]];
    });
    return Object.fromEntries(entries);
  }

  return repairObject(args, parameters);
}

/** An empty value that the schema does not take. Where it does, the value may be meant to clear something. */
function isUnused(value: Json, forms: JsonObject[]): boolean {
  const types = typesOf(forms);
  if (types.length === 0) return value === "" && listed(forms).length > 0 && !listed(forms).includes("");
  if (value === null) return !types.includes("null");
  const takesEmpty = (form: JsonObject): boolean =>
    hasType("", typesOf([form])) && (listed([form]).includes("") || !STRING_RULES.some((rule) => form[rule]));
  return value === "" && !forms.some(takesEmpty);
}

/** What a value of the wrong type stands for, or else that value. */
function retyped(value: Json, types: Json[]): Json {
  const direct =
    typeof value === "string" ? parsed(value.trim()) : Number.isInteger(value) ? String(value) : undefined;
  return direct !== undefined && hasType(direct, types) ? direct : value;
}

/** With a comma or a bracket, a text may be several items, and "none" may be no item. */
function isOneItem(value: Json): boolean {
  if (typeof value !== "string") return value !== null;
  return !/[,;\n[]|^\s*(null|none)?\s*$/i.test(value);
}

function parsed(text: string): Json | undefined {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return JSON_NUMBER.test(text) || /^[[{]/.test(text) ? parseJson(quoteLongIntegers(text)) : undefined;
}

function spelledAsListed(value: string, forms: JsonObject[]): Json {
  const options = listed(forms);
  const [match, other] = options.filter((option) => String(option).toLowerCase() === value.toLowerCase());
  const isFree = forms.some((form) => form.type === "string" && listed([form]).length === 0);
  return match === undefined || other !== undefined || isFree ? value : match;
}

function hasType(value: Json, types: Json[]): boolean {
  if (isLongInteger(value) && (types.includes("integer") || types.includes("number"))) return true;
  if (Number.isInteger(value) && types.includes("integer")) return true;
  return types.includes(value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
}

const typesOf = (forms: JsonObject[]): Json[] => forms.flatMap(({ type }) => type ?? []);

const listed = (forms: JsonObject[]): Json[] =>
  forms.flatMap((form) => (Array.isArray(form.enum) ? form.enum : (form.const ?? [])));

/** Of several shapes, it is not known which was meant. */
function only(forms: JsonObject[], keyword: string): JsonObject | undefined {
  const [form, other] = forms.filter((each) => isObject(each[keyword]));
  return other ? undefined : form;
}
