import { z } from "zod";
import type { Json } from "../../ports/json.js";
import type { HttpAction, Parameter } from "../../ports/settings.js";
import { named, nonBlank, refuse, scalar, section, text } from "../fields.js";
import {
  bareVariableFault,
  type Fault,
  type Field,
  fieldsIn,
  namesIn,
  partsOf,
  soleParameter,
  textBefore,
} from "./template.js";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
const OWN_HEADERS = ["host", "connection", "content-length", "transfer-encoding", "accept-encoding"];

export const isSafeMethod = (method: string): boolean => method === "GET" || method === "HEAD";

const method = scalar(METHODS.join(" or "), (typed) =>
  METHODS.find((known) => known === typed.toUpperCase()),
);

const headerName = scalar("a header's name, such as Authorization", (typed) =>
  /^[\w!#$%&'*+.^`|~-]+$/.test(typed) ? typed : undefined,
).refine((name) => !OWN_HEADERS.includes(name.toLowerCase()), "is a header that Errand manages. Remove it.");

const body = z.unknown().transform((value, context) => {
  if (typeof value === "object") return value as Json;
  return refuse(
    context,
    'is text, but must be a section such as {title: "{title}"}, with no quotes around it.',
  );
});

export const http: z.ZodType<HttpAction> = section({
  method: method.default("GET"),
  url: nonBlank("an address such as https://api.example.com/orders/{id}"),
  query: named(nonBlank("a name"), text),
  headers: named(headerName, text),
  body: body.optional(),
}).transform(({ method, url, query, headers, body }) => {
  const [address = "", ...search] = url.split("?");
  const contentType = [...headers].find(([name]) => name.toLowerCase() === "content-type")?.[1] ?? "";
  return {
    kind: "http",
    method,
    url: address,
    query: [...new URLSearchParams(search.join("?")), ...query],
    headers: Object.fromEntries(headers),
    body,
    isForm: /^application\/x-www-form-urlencoded/i.test(contentType),
  };
});

export function httpFields({ url, query, headers, body }: HttpAction): Field[] {
  return [
    { key: ["http", "url"], template: url },
    ...query.map(([name, template]) => ({ key: ["http", "query", name], template })),
    ...fieldsIn(headers, ["http", "headers"]),
    ...fieldsIn(body, ["http", "body"]),
  ];
}

/** No message quotes a value, since operators paste tokens into them. */
export function httpFaults(action: HttpAction, parameters: Map<string, Parameter>): Fault[] {
  const faults = httpFields(action).map(({ key, template }) => ({
    key,
    message: (key[1] === "url" ? urlFault(action) : undefined) ?? valueFault({ key, template }, parameters),
  }));
  faults.push({ key: ["http", "body"], message: bodyFault(action) });
  return faults.filter((fault): fault is Fault => fault.message !== undefined);
}

function urlFault({ url, query }: HttpAction): string | undefined {
  const hasPathFirst = textBefore(url.replace(/^https?:\/\/+/i, "")).includes("/");
  if (namesIn(url, "parameter").length > 0 && !hasPathFirst) {
    return "has a parameter in its host. A parameter may only come after the / that follows the host.";
  }
  if (url.includes("#")) return "holds a #, after which nothing is sent. Remove that part, or write %23.";
  if (query.some(([name]) => /\{.*\}/.test(name))) return "has braces in a query's name. Write name={value}.";
  return /^(https?:\/\/|\$\{)/i.test(url)
    ? undefined
    : (bareVariableFault(url) ?? "must start with https:// or http://.");
}

function valueFault(
  { key: [, part], template }: Field,
  parameters: Map<string, Parameter>,
): string | undefined {
  const optional = namesIn(template, "parameter").find((name) => parameters.get(name)?.optional);
  if (optional && (part === "url" || !soleParameter(template))) {
    return `cannot do without {${optional}}, which is optional. Give that a default, or make it required.`;
  }
  if (part === "headers" && /[^\t -~]/.test(template)) return "must be one line of ASCII text.";
  // Longer text in a body may have a $NAME of its own, as GraphQL does.
  return part === "body" && !/^\$\w+$/.test(template) ? undefined : bareVariableFault(template);
}

function hasTemplateKey(value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(
    ([key, item]) => partsOf(key).some(({ kind }) => kind !== "text") || hasTemplateKey(item),
  );
}

function bodyFault({ method, body, isForm }: HttpAction): string | undefined {
  if (body === undefined) return undefined;
  if (isSafeMethod(method)) return `cannot be sent with ${method}. Set method: POST, or use query instead.`;
  if (hasTemplateKey(body)) return "has braces in a key, but only values are filled in. Name fixed keys.";
  const isNested =
    Array.isArray(body) || Object.values(body ?? {}).some((value) => typeof value === "object");
  return isForm && isNested
    ? 'is a form, so it takes only "name: value" lines, with nothing nested.'
    : undefined;
}
