import { z } from "zod";
import { MAX_FIELD_LENGTH, MAX_FORM_FIELDS } from "../../ports/content.js";
import { asText, type Json, leavesOf } from "../../ports/json.js";
import type { CardEntry } from "../transcript/entries.js";
import { ApiError } from "./errors.js";
import { matching } from "./input.js";

// What a caller may send to a card.

const LONGEST_ANSWER = 2000;

const isRounded = (value: Json): boolean =>
  leavesOf(value).some((leaf) => typeof leaf === "number" && Math.abs(leaf) > Number.MAX_SAFE_INTEGER);

/** As it would be typed into a form. */
const fieldValue = z
  .custom<Json>()
  .refine((value) => !isRounded(value), "holds a number too long to keep its digits. Send it as text")
  .transform((value) => asText(value ?? ""))
  .refine(({ length }) => length <= MAX_FIELD_LENGTH, `must have at most ${MAX_FIELD_LENGTH} characters`);

export const ANSWER_FIELDS = {
  action: matching(/^[a-z0-9]+$/, "the id of one of the card's actions"),
  text: z.string("must be text").optional(),
  values: z
    .record(z.string(), fieldValue, 'must be an object, such as {"amount": 30}')
    .refine(
      (values) => Object.keys(values).length <= MAX_FORM_FIELDS,
      `must have at most ${MAX_FORM_FIELDS} fields`,
    )
    .optional(),
};

interface Answer {
  action: string;
  text?: string;
  values?: object;
}

export function checkFormFits({ action, text = "", values }: Answer, context: z.RefinementCtx): void {
  const refuse = (field: string, message: string): void =>
    context.addIssue({ code: "custom", path: [field], message });
  const mayHaveFields = action === "edit" || action === "other";
  const most = mayHaveFields ? MAX_FIELD_LENGTH : LONGEST_ANSWER;
  if (text.length > most) refuse("text", `must have at most ${most} characters`);
  // Ignoring them would approve other arguments than the caller has in mind.
  if (values && !mayHaveFields)
    refuse("values", "go only with the action edit, or a form's other. Edit first, then answer the new card");
}

export function checkAction(card: CardEntry, { action, text = "", values }: Answer): void {
  if (card.type === "approval" && card.routed) {
    throw new ApiError("forbidden", "That card is on Slack or Discord, and can be decided only there.");
  }
  const actions = card.actions.map(({ id }) => id);
  // A card that is not open is left to the agent, since the request may be a repeat of the one that closed it.
  if (card.open && !actions.includes(action)) {
    throw new ApiError("invalid_request", `action must be one of ${actions.join(", ")}.`);
  }
  const form = action === "other" && card.actions.find(({ id }) => id === action)?.form;
  if (!form) return;
  if (text.length > form.maxLength) {
    throw new ApiError("invalid_request", `text must have at most ${form.maxLength} characters.`);
  }
  const names = form.fields?.map(({ name }) => name);
  if (values && !names)
    throw new ApiError("invalid_request", "That form has no fields. Send text, not values.");
  const stray = Object.keys(values ?? {}).find((name) => !names?.includes(name));
  if (stray !== undefined) {
    throw new ApiError("invalid_request", `That form has no field ${stray}. It has ${names?.join(", ")}.`);
  }
}
