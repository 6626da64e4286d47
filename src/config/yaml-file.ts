import { type Document, isAlias, isMap, isNode, isScalar, isSeq, parseDocument, Scalar, visit } from "yaml";
import type { z } from "zod";
import { messageOf } from "../ports/errors.js";
import { explainSyntaxError, findMisreadings, keysTo, type Mistake } from "./yaml-mistakes.js";

/** Which values are read in a special way, by the keys that lead to them: `tools.refund.approval`. */
export interface Reading {
  /** These keep YAML's types. Every other scalar is the text that was typed. */
  typed: RegExp;
  /** In these, a # is more likely a word than a comment. */
  prose: RegExp;
}

/** Where `{name}` is a template, or is refused with a word about its braces. */
const TAKES_BRACES =
  /^(tools|webhooks)\.[^.]+\.(http|command|env|cwd|title|key|subject|(preview|undo)\.args|approval\.whenTotal\.(of|by))\b/;

interface Problem {
  line: number;
  message: string;
}

interface Checked<Value> {
  /** Undefined if there are problems. */
  value?: Value;
  /** Each names its file, line and key. */
  problems: string[];
  /** The line of the key or list item at `path`, or of the nearest one above it. */
  lineOf(path: PropertyKey[]): number;
}

export function checkYaml<Value>(
  original: string,
  file: string,
  schema: z.ZodType<Value>,
  { typed, prose }: Reading,
): Checked<Value> {
  const text = tidy(original);
  const document = parseDocument(text, { stringKeys: true, merge: true, prettyErrors: false });
  const lineAt = (offset: number): number => text.slice(0, offset).split("\n").length;
  const lineOf = (path: PropertyKey[]): number => lineAt(offsetOf(document, path));
  const locate = ({ offset, message }: Mistake): Problem => ({ line: lineAt(offset), message });
  const refused = (problems: Problem[]): Checked<Value> => ({
    problems: problems
      .sort((a, b) => a.line - b.line)
      .map(({ line, message }) => `${file}:${line}: ${message}`),
    lineOf,
  });

  const errors = syntaxErrors(document)
    .map(locate)
    .filter(({ line }, index, all) => all.findIndex((other) => other.line === line) === index)
    .map(({ line, message }) => ({ line, message: explainSyntaxError(message, text.split("\n")[line - 1]) }));
  if (errors.length > 0) return refused(errors);

  const misread = findMisreadings(document, text, prose).map(locate);
  keepAsTyped(document, typed);
  let content: unknown;
  try {
    content = document.toJS();
  } catch (error) {
    return refused([{ line: 1, message: `${messageOf(error)}. Use fewer aliases.` }]);
  }

  const result = schema.safeParse(content);
  if (result.success && misread.length === 0) return { value: result.data, problems: [], lineOf };
  const wrong = (result.error?.issues ?? [])
    .map(({ path, message }) => ({ line: lineOf(path), message: `${nameOf(path)} ${message}` }))
    .filter(({ line }) => !misread.some((problem) => problem.line === line));
  return refused([...misread, ...wrong]);
}

/** The line number picks out a list's item, so its index is left out. */
export function nameOf(path: PropertyKey[]): string {
  return path.filter((step) => typeof step === "string").join(".") || "the file";
}

/** Text copied from a web page or a chat is laid out with no-break spaces, which YAML takes for letters. */
function tidy(text: string): string {
  return text
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/(?<=^|[:,-])[ \u00A0]+/gm, (spaces) => " ".repeat(spaces.length));
}

function syntaxErrors(document: Document): Mistake[] {
  const errors = [...document.errors, ...document.warnings].map(({ pos, code, message }) => ({
    offset: pos[0],
    message: code === "MULTIPLE_DOCS" ? "A second document starts here" : message,
  }));
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      errors.push({ offset: alias.range?.[0] ?? 0, message: `There is no anchor &${alias.source}` });
    },
  });
  return errors;
}

/** Undoes YAML's guesses at types, which round long ids. */
function keepAsTyped(document: Document, typed: RegExp): void {
  visit(document, {
    Scalar(role, scalar, ancestors) {
      if (role === "key" || scalar.value === null || scalar.type !== "PLAIN") return;
      scalar.value = typed.test(keysTo(ancestors)) ? typedValue(scalar) : scalar.source;
    },
    // To YAML, the template `{name}` is a section with one empty key.
    Map(_, map, ancestors) {
      const [only, other] = map.items;
      const isBraced = map.flow && only?.value === null && !other;
      if (!isBraced || !TAKES_BRACES.test(keysTo(ancestors))) return undefined;
      return Object.assign(new Scalar(`{${only.key}}`), { range: map.range });
    },
  });
}

/** Digits with a leading zero, or too many for a number, are an id. */
function typedValue({ value, source = "" }: Scalar): unknown {
  const number = /^-?\d+(_\d+)+(\.\d+)?$/.test(source) ? Number(source.replaceAll("_", "")) : value;
  if (typeof number !== "number") return value;
  return /^0\d/.test(source) || !Number.isSafeInteger(Math.trunc(number)) ? source : number;
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const found = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!isNode(found)) break;
    offset = found.range?.[0] ?? offset;
    node = pair ? pair.value : found;
  }
  return offset;
}
