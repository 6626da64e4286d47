import type { Context } from "hono";
import { z } from "zod";
import { LIMITS } from "../../agent/index.js";
import { readTimeZone } from "../../util/time.js";
import { type Names, personNamed } from "../places.js";
import { WEB_NAME, WEB_PREFIX } from "../platform.js";
import { ANSWER_FIELDS, checkFormFits } from "./answers.js";
import { check, matching, wholeNumber } from "./input.js";

// What a caller may send to the agent's routes.

const LONGEST_WAIT_SECONDS = 300;

const name = matching(new RegExp(WEB_NAME, "i"), "1 to 64 letters, digits, dots, dashes or underscores");
const person = z.preprocess(
  (given) => (typeof given === "string" ? given.replace(new RegExp(`^${WEB_PREFIX}`), "") : given),
  name,
);
const text = (most: number): z.ZodString =>
  matching(/\S/, "text, and not blank").max(most, `must have at most ${most} characters`);

const NAMES = z.object({
  conversation: name.toLowerCase(),
  // Digits alone would take the settings of the Discord channel with that id.
  channel: name
    .regex(/^[a-z]/i, "must start with a letter")
    .toLowerCase()
    .optional(),
});
export const OPTIONS = z.object({
  wait: wholeNumber(0, LONGEST_WAIT_SECONDS).default(0),
  "Idempotency-Key": text(200).optional(),
});
export const MESSAGE = z.strictObject({
  person,
  text: text(LIMITS.messageCharacters),
  timeZone: text(64).refine(readTimeZone, "must be a time zone such as Europe/Berlin").optional(),
});
export const MESSAGE_WITH_FILES = MESSAGE.extend({
  text: z
    .string()
    .max(LIMITS.messageCharacters, `must have at most ${LIMITS.messageCharacters} characters`)
    .default(""),
});
const READING = z.object({ fileText: z.enum(["true", "false"], "must be true or false").default("true") });
export const ANSWER = z.strictObject({ person, ...ANSWER_FIELDS }).superRefine(checkFormFits);
export const CANCEL = z.strictObject({ person, all: z.boolean("must be true or false").default(true) });
const READER = z.object({ person: person.optional() });
export const LISTING = z.object({
  name: z.string().trim().toLowerCase().max(64, "must have at most 64 characters").default(""),
  offset: wholeNumber(0, 1_000_000).default(0),
  limit: wholeNumber(1, 100).default(25),
});

export const namesIn = ({ req }: Context): Names =>
  check(NAMES, { conversation: req.param("conversation"), channel: req.query("channel") });

/** The id of the person whose private entries are wanted too. */
export function readerIn({ req }: Context): string | undefined {
  const { person } = check(READER, { person: req.query("person") });
  return person === undefined ? undefined : personNamed(person).id;
}

export const wantsFileText = ({ req }: Context): boolean => check(READING, req.query()).fileText === "true";
