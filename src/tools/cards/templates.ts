import { asText, isObject, type Json, type JsonObject, textsIn, valueAt } from "../../ports/json.js";
import { clip } from "../../util/text.js";

// Titles, previews and undos are filled from a call's arguments: `{order}`, `{customer.name}`, `{result.id}`.

const PLACEHOLDER = /\{([\w-]+(?:\.[\w-]+)*)\}/g;
/** So that one long value cannot push the others out of a headline. */
const TITLE_VALUE_LENGTH = 60;

/** The dotted paths that the strings in a template name. */
export function placeholdersIn(template: Json): string[] {
  return textsIn(template).flatMap((text) => [...text.matchAll(PLACEHOLDER)].map(([, path = ""]) => path));
}

export function fillTitle(template: string, args: JsonObject): string {
  return template.replace(PLACEHOLDER, (_, path: string) =>
    clip(asText(valueAt(args, path.split(".")) ?? "(none)"), TITLE_VALUE_LENGTH),
  );
}

/**
 * A string that is one placeholder takes that value's type, and is left out with an optional argument.
 * Any other missing value throws, since the call would then be about something else.
 */
export function fillArguments(template: JsonObject, args: JsonObject, result?: Json): JsonObject {
  const values = result === undefined ? args : { ...args, result };
  const required = (path: string): Json => {
    const value = valueAt(values, path.split("."));
    if (value === undefined || value === null) throw new Error(`there is no ${path} to fill in`);
    return value;
  };
  const fill = (item: Json): Json | undefined => {
    if (Array.isArray(item)) return item.map(fill).filter((filled) => filled !== undefined);
    if (isObject(item)) return fillArguments(item, args, result);
    if (typeof item !== "string") return item;
    const [path] = placeholdersIn(item);
    if (item !== `{${path}}` || path === undefined)
      return item.replace(PLACEHOLDER, (_, each: string) => asText(required(each)));
    const steps = path.split(".");
    return steps[0] === "result" ? required(path) : valueAt(values, steps);
  };
  const filled = Object.entries(template).map(([key, item]) => [key, fill(item)]);
  return Object.fromEntries(filled.filter(([, item]) => item !== undefined));
}
