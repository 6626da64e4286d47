import { type Form, MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { Action } from "../ids.js";

export const FORMS: Partial<Record<Action, Form>> = {
  other: { title: "Your answer", label: "Answer", maxLength: 2000 },
  reason: { title: "Deny with a reason", label: "Reason", maxLength: 500 },
  edit: {
    title: "Edit the arguments",
    label: 'Changes, such as amount=30 note="two words"',
    maxLength: MAX_FIELD_LENGTH,
  },
};

/** @deprecated Read a control's `form`, or ask `Intake.formOf`. This knows nothing of a form's `fields`. */
export function formFor(controlId: string): Form | undefined {
  return new Map(Object.entries(FORMS)).get(controlId.slice(controlId.lastIndexOf(".") + 1));
}
