import { z } from "zod";
import { byForm, flag, list, mustBe, named, nonBlank, refuse, scalar, section } from "../config/fields.js";
import { isObject, type Json, type JsonObject } from "../ports/json.js";

const DEFAULT_PERSON = "Ann";

const toolName = nonBlank("a tool's name");
/** Pasted from a document, curly quotes would become part of what is looked for. */
const phrase = scalar('text, with no quotes around it but straight ones (")', (typed) =>
  typed && !/^[“”‘’„].*[“”‘’]$/s.test(typed) ? typed : undefined,
);
const anything = z.custom<Json>();

/** Any one of these will do. */
const alternatives = byForm((value) =>
  isObject(value) ? section({ any: list(phrase) }).transform(({ any }) => any) : list(phrase),
);

const expectedCall = byForm<ExpectedCall>((value) =>
  isObject(value)
    ? section({ tool: toolName, args: named(nonBlank("an argument's name"), anything) }).transform(
        ({ tool, args }) => ({ tool, args: Object.fromEntries(args) }),
      )
    : toolName.transform((tool) => ({ tool, args: {} })),
);

const expectation = section({
  calls: list(expectedCall).optional(),
  notCalls: list(expectedCall).optional(),
  asks: flag.optional(),
  says: list(alternatives).optional(),
  notSays: list(phrase).optional(),
  cites: list(phrase).optional(),
});

const STAND_INS = {
  results: named(toolName, anything),
  errors: named(toolName, nonBlank("the text of the error")),
};

const step = section({
  say: nonBlank('a message (in "quotes" if it holds a colon or starts with a symbol)').optional(),
  press: phrase.optional(),
  text: nonBlank("what to write in the button's form").optional(),
  as: nonBlank("a person's name").default(DEFAULT_PERSON),
  channel: nonBlank("a channel's name, or dm").optional(),
  thread: nonBlank("any name for a thread").optional(),
  ...STAND_INS,
  expect: expectation,
}).superRefine(({ say, press, text, channel, thread }, context) => {
  if ((say === undefined) === (press === undefined)) {
    refuse(context, 'must each have either say or press. Begin each with "- ".');
  } else if (say !== undefined && text !== undefined) {
    refuse(context, "fills in a button's form, so it goes with press.", ["text"]);
  } else if (press !== undefined && (channel ?? thread) !== undefined) {
    refuse(context, "goes with say: a button is pressed wherever it is.", [channel ? "channel" : "thread"]);
  }
});

const person = section({
  id: nonBlank("the id that errand.yaml knows them by").optional(),
  groups: list(nonBlank("the id of a group or role")).optional(),
  guest: flag.optional(),
});

const evalCase = section({
  name: nonBlank("a name for the case"),
  people: named(nonBlank("a person's name"), person),
  ...STAND_INS,
  steps: list(step),
}).superRefine(({ steps }, context) => {
  const checks = ({ calls, asks, ...lists }: Expectation): boolean =>
    calls !== undefined || asks !== undefined || Object.values(lists).some((items) => items.length > 0);
  if (!steps.some(({ expect }) => checks(expect))) {
    refuse(context, "expect nothing, so the case could not fail. Give one an expect.", ["steps"]);
  }
});

export const caseList = z
  .custom((value) => Array.isArray(value) || isObject(value), {
    error: ({ input }) => mustBe('a list of "- name: …" cases', input),
  })
  .pipe(list(evalCase));

export interface ExpectedCall {
  tool: string;
  /** Those that matter. */
  args: JsonObject;
}

export type Expectation = z.output<typeof expectation>;
export type CaseStep = z.output<typeof step>;
export type StandIns = Pick<CaseStep, "results" | "errors">;

export interface EvalCase extends z.output<typeof evalCase> {
  /** From the bot folder. */
  file: string;
  /** Names the place of one of its keys: `evals/refunds.yaml:12`. */
  locate(path: PropertyKey[]): string;
}
