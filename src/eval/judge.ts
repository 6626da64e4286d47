import type { CallOutcome } from "../agent/calls/audit.js";
import { isObject, type Json, type JsonObject } from "../ports/json.js";
import { ASK_USER } from "../ports/tools.js";
import type { Expectation, ExpectedCall } from "./cases.js";

export interface SeenCall {
  tool: string;
  args: JsonObject;
  outcome: CallOutcome | "waiting";
}

/** What happened in one step. */
export interface Observation {
  /** Those that were made, edited or run in it. */
  calls: SeenCall[];
  /** Answers, questions and notices. An approval card is left out, since it only repeats its call. */
  said: string[];
  /** The files that an answer cited. */
  cited: string[];
}

const QUESTION_MARK = /[?？؟](?![\w=])/;

/** The expectations that were not met, in words. */
export function unmet(expect: Expectation, { calls, said, cited }: Observation): string[] {
  const text = fold(said.join("\n"));
  const has = (phrase: string): boolean => contains(text, fold(phrase));
  const hasCard = calls.some(({ tool, outcome }) => tool === ASK_USER && outcome === "waiting");
  const isCited = (file: string): boolean => cited.some((path) => `/${path}`.endsWith(`/${file}`));
  const valid = calls.filter(({ outcome }) => outcome !== "invalid");
  return [
    expect.calls?.length === 0 && calls.length > 0 && "no call",
    ...unmatched(expect.calls ?? [], valid).map((call) => `call ${showCall(call)}`),
    ...(expect.notCalls ?? []).map(
      (call) => calls.some((seen) => isCall(call, seen)) && `no call ${showCall(call)}`,
    ),
    expect.asks === true && !hasCard && !QUESTION_MARK.test(text) && "a question",
    // A closing "Anything else?" holds nothing up.
    expect.asks === false && hasCard && "no question",
    ...(expect.says ?? []).map((any) => !any.some(has) && `says ${any.map(quoted).join(" or ")}`),
    ...(expect.notSays ?? []).map((phrase) => has(phrase) && `does not say ${quoted(phrase)}`),
    ...(expect.cites ?? []).map((file) => !isCited(file) && `cites ${file}`),
  ].filter((miss) => miss !== false);
}

export function showCall({ tool, args }: ExpectedCall): string {
  const show = (value: Json): string =>
    typeof value === "string" && /^[\w.:@-]+$/.test(value) ? value : JSON.stringify(value);
  return [tool, ...Object.entries(args).map(([name, value]) => `${name}=${show(value)}`)].join(" ");
}

const quoted = (phrase: string): string => JSON.stringify(phrase);

/** Each expected call needs a call of its own, in any order. One gives way if another call suits it too. */
function unmatched(expected: ExpectedCall[], calls: SeenCall[]): ExpectedCall[] {
  const taken = new Map<SeenCall, ExpectedCall>();
  const place = (wanted: ExpectedCall, tried: Set<SeenCall>): boolean =>
    calls.some((call) => {
      if (tried.has(call) || !isCall(wanted, call)) return false;
      const holder = taken.get(call);
      if (holder && !place(holder, tried.add(call))) return false;
      taken.set(call, wanted);
      return true;
    });
  return expected.filter((wanted) => !place(wanted, new Set()));
}

const isCall = (expected: ExpectedCall, { tool, args }: SeenCall): boolean =>
  tool === expected.tool &&
  Object.entries(expected.args).every(([name, value]) => matches(value, args[name]));

/** An expected scalar is the text that was typed, so the actual value decides what it means. */
function matches(expected: Json, actual: Json | undefined): boolean {
  if (expected === null) return actual === undefined || actual === null;
  if (actual === undefined || actual === null) return false;
  if (Array.isArray(expected)) {
    return (
      Array.isArray(actual) &&
      actual.length === expected.length &&
      expected.every((item, index) => matches(item, actual[index]))
    );
  }
  if (isObject(expected)) {
    const { contains: part, ...others } = expected;
    if (typeof part === "string" && Object.keys(others).length === 0) {
      return contains(fold(typeof actual === "string" ? actual : JSON.stringify(actual)), fold(part));
    }
    return isObject(actual) && Object.entries(expected).every(([key, value]) => matches(value, actual[key]));
  }
  if (typeof actual === "number") return expected !== "" && Number(expected) === actual;
  return actual === expected || (typeof actual === "boolean" && `${actual}` === `${expected}`.toLowerCase());
}

/** Takes out what a reader would not notice: case, emphasis, spacing and the shape of an apostrophe. */
const fold = (text: string): string =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[*`\\]/g, "")
    .replaceAll("’", "'")
    .replace(/\s+/g, " ");

/** A number must stand whole: 30 is in "$30.00", but not in 300, 1,300 or 30.50. */
function contains(text: string, phrase: string): boolean {
  const before = /^\d/.test(phrase) ? "(?<!\\d[.,]?)" : "";
  const zeros = /\.\d+$/.test(phrase) ? "0*" : "";
  const after = /\d$/.test(phrase) ? `${zeros}(?!\\d|,\\d{3}|[.,]0*[1-9])` : "";
  return new RegExp(before + phrase.replace(/[^\p{L}\p{N} ]/gu, "\\$&") + after).test(text);
}
