import { z } from "zod";
import { isObject, type JsonObject } from "../ports/json.js";
import { DEFAULT_UNDO_MS } from "../ports/settings.js";
import { bareArgument } from "./conditions.js";
import { fieldsIn } from "./declared/template.js";
import { duration } from "./durations.js";
import { byForm, list, mustBe, nonBlank, refuse, scalar, section } from "./fields.js";

const LINK_EXAMPLE = '{tool: NAME, args: {id: "{order}"}}';

/** A placeholder as other template languages write it, which would stay text here. */
const FOREIGN_MARK = /\{\{ *([\w.-]+) *\}\}|\{ +([\w.-]+) *\}|\{([\w.-]+) +\}/;

function refuseForeignMark(match: RegExpExecArray, context: z.RefinementCtx, key: PropertyKey[] = []): void {
  refuse(context, `holds ${match[0]}, which is not filled in. Write {${match.slice(1).join("")}}.`, key);
}

const title = nonBlank('a headline in quotes, such as "Refund {amount} of order {order}"').superRefine(
  (typed, context) => {
    const match = FOREIGN_MARK.exec(typed);
    if (match) refuseForeignMark(match, context);
  },
);

const args = z.unknown().transform((value, context): JsonObject => {
  if (!isObject(value)) return refuse(context, mustBe('a section such as {id: "{order}"}', value));
  for (const { key, template } of fieldsIn(value, [])) {
    const match = FOREIGN_MARK.exec(template);
    // Longer text may have such braces of its own, as GraphQL does.
    if (match?.[0] === template) refuseForeignMark(match, context, key);
  }
  return value;
});

const linkKeys = {
  tool: scalar("one tool's name", (typed) => (/^[\w-]+$/.test(typed) ? typed : undefined)),
  args: args.default({}),
};

function link<T>(keys: z.ZodType<T>): z.ZodType<T> {
  const toolless = z.unknown().transform((value, context) => {
    const fault = `names no tool. Write ${LINK_EXAMPLE}.`;
    return refuse(context, isObject(value) ? fault : mustBe(`a section such as ${LINK_EXAMPLE}`, value));
  });
  return byForm((value) => (isObject(value) && "tool" in value ? keys : toolless));
}

const ARGS_ADVICE = "The tool's arguments go under args.";

/** The keys of `tools.NAME` that shape its cards. */
export const cardKeys = {
  title: title.optional(),
  preview: link(section(linkKeys, ARGS_ADVICE)).optional(),
  subject: list(bareArgument).optional(),
  undo: link(section({ ...linkKeys, within: duration.default(DEFAULT_UNDO_MS) }, ARGS_ADVICE))
    .transform(({ within, ...call }) => ({ ...call, withinMs: within }))
    .optional(),
};

const EMPTY_LINK = `is empty. Write ${LINK_EXAMPLE}, indent those keys below it, or remove it.`;

export const EMPTY_CARD_KEYS = {
  preview: EMPTY_LINK,
  undo: EMPTY_LINK,
  subject: "is empty. Name the arguments that identify what is acted on, as in [order], or remove it.",
};
