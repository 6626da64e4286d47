import type { Json } from "../../ports/json.js";
import type { Parameter } from "../../ports/settings.js";

/** One piece of the operator's text: as typed, `{parameter}` or `${VARIABLE}`. */
export type Part =
  { kind: "text"; text: string } | { kind: "parameter"; name: string } | { kind: "variable"; name: string };

/** A template, and the path of its key below the tool's name. */
export interface Field {
  key: PropertyKey[];
  template: string;
}

export interface Fault {
  key: PropertyKey[];
  message: string;
}

export const PARAMETER_NAME = /^[a-z][\w-]*$/i;
export const VARIABLE_NAME = /^[a-z_]\w*$/i;

/** Parameters that Errand fills in itself. A declared one has no dot, so none can clash. */
export const CALL_VALUES = new Map<string, Parameter>([
  ["call.id", { type: "string", optional: false, pattern: /^[\w.-]+$/ }],
  ["requester.id", { type: "string", optional: false }],
  ["requester.name", { type: "string", optional: false }],
]);

/** Doubled braces are matched only to keep them: they belong to Go templates, as in `docker --format`. */
const MARK = /(\\?\$\{[^}]*\}|\{\{[\w.-]+\}\}|\\?\{(?:[a-zA-Z][\w-]*|call\.id|requester\.(?:id|name))\})/;

export function partsOf(template: string): Part[] {
  return template.split(MARK).flatMap((piece, index): Part[] => {
    const isMark = index % 2 === 1;
    if (!isMark || piece.startsWith("{{")) return piece ? [{ kind: "text", text: piece }] : [];
    if (piece.startsWith("\\")) return [{ kind: "text", text: piece.slice(1) }];
    if (piece.startsWith("$")) return [{ kind: "variable", name: piece.slice(2, -1) }];
    return [{ kind: "parameter", name: piece.slice(1, -1) }];
  });
}

export function namesIn(template: string, kind: "parameter" | "variable"): string[] {
  return partsOf(template).flatMap((part) => (part.kind === kind ? [part.name] : []));
}

/** The parameter's name, if the template is that and nothing else. */
export function soleParameter(template: string): string | undefined {
  const [first, second] = partsOf(template);
  return first?.kind === "parameter" && !second ? first.name : undefined;
}

/** The typed text ahead of the first parameter, or of the one named. */
export function textBefore(template: string, name?: string): string {
  let before = "";
  for (const part of partsOf(template)) {
    if (part.kind === "parameter" && part.name === (name ?? part.name)) break;
    if (part.kind === "text") before += part.text;
  }
  return before;
}

/** Every string in `value`, however deep. */
export function fieldsIn(value: Json | undefined, key: PropertyKey[]): Field[] {
  if (typeof value === "string") return [{ key, template: value }];
  if (Array.isArray(value)) return value.flatMap((item, index) => fieldsIn(item, [...key, index]));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) => fieldsIn(item, [...key, name]));
}

/** Advice for a `$NAME`, which only a shell would expand. */
export function bareVariableFault(text: string): string | undefined {
  const name = /\$([A-Z][A-Z\d_]+)\b/.exec(text)?.[1];
  return name && `holds $${name}, which is not expanded. Write $\{${name}}.`;
}
