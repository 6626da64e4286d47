import { isFreeText } from "../../config/declared/parameters.js";
import { CALL_VALUES, soleParameter } from "../../config/declared/template.js";
import type { Json } from "../../ports/json.js";
import type { HttpAction } from "../../ports/settings.js";
import { isLongInteger, markNumber, writeExactly } from "../../util/long-numbers.js";
import { isNumeric } from "./argument-schema.js";
import { forHeader, forPath } from "./call-values.js";
import { canFill, fill, fillPairs, refuseValue, type Values } from "./fill.js";

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

/** Empty, `.` or `..`, also as servers read it that trim spaces or drop what follows a `;`. */
const MOVES_IN_PATH = /^\s*\.{0,2}\s*(;|$)/;

/** Throws a `ToolError` for a value that would change the request's structure. */
export function buildRequest(action: HttpAction, values: Values): HttpRequest {
  const url = new URL(fillAddress(action.url, values));
  const query = fillPairs(action.query, values).map((pair) => pair.map(encodeURIComponent).join("="));
  url.search = [url.search, ...query].filter(Boolean).join("&");

  const body =
    action.body === undefined
      ? undefined
      : fillJson(action.body, values, action.isForm ? String : markNumber);
  const headers = fillPairs(Object.entries(action.headers), values, inHeader);
  return {
    method: action.method,
    url,
    headers: {
      "user-agent": "Errand",
      accept: "application/json, text/*;q=0.9, */*;q=0.8",
      ...(body === undefined ? {} : { "content-type": "application/json" }),
      ...Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value])),
    },
    body: body === undefined ? undefined : action.isForm ? asForm(body) : writeExactly(body),
  };
}

function fillAddress(template: string, values: Values): string {
  // A base address is copied with a closing slash as often as without.
  const variables = [...values.variables].map(([name, value]): [string, string] => [
    name,
    template.includes(`$\{${name}}/`) ? value.replace(/\/+$/, "") : value,
  ]);
  return fill(template, { ...values, variables: new Map(variables) }, (value, name) =>
    inPath(value, name, values),
  );
}

/** Many proxies decode `%2F` before they route, so encoding alone does not keep a value in its segment. */
function inPath(value: string, name: string, { parameters }: Values): string {
  if (CALL_VALUES.has(name)) return forPath(value);
  const pieces = value.split(/[/\\]/);
  if (pieces.length > 1 && isFreeText(parameters.get(name))) refuseValue(name, "must not hold a slash");
  if (pieces.some((piece) => MOVES_IN_PATH.test(piece))) {
    refuseValue(name, 'is part of a path, so it must not be empty, "." or ".."');
  }
  return encodeURIComponent(value);
}

function inHeader(value: string, name: string): string {
  if (CALL_VALUES.has(name)) return forHeader(value);
  return /[^ -~]/.test(value) ? refuseValue(name, "must be one line of ASCII text") : value;
}

/** A string that is one parameter and nothing else takes that parameter's type. */
function fillJson(template: Json, values: Values, asNumber: (digits: string) => string): Json {
  const isGiven = (item: Json): boolean => typeof item !== "string" || canFill(item, values);
  if (typeof template === "string") {
    const name = soleParameter(template);
    if (!name) return fill(template, values);
    const value = values.args[name] ?? null;
    return isLongInteger(value) && isNumeric(values.parameters.get(name)) ? asNumber(value) : value;
  }
  if (typeof template !== "object" || template === null) return template;
  if (Array.isArray(template))
    return template.filter(isGiven).map((item) => fillJson(item, values, asNumber));
  const given = Object.entries(template).filter(([, item]) => isGiven(item));
  return Object.fromEntries(given.map(([key, item]) => [key, fillJson(item, values, asNumber)]));
}

function asForm(body: Json): string {
  return String(
    new URLSearchParams(
      Object.entries(body ?? {}).map(([name, value]): [string, string] => [name, String(value)]),
    ),
  );
}
