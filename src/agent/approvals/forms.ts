import type { Form } from "../../ports/content.js";
import type { Action } from "../ids.js";

export const FORMS: Partial<Record<Action, Form>> = {
  other: { title: "Your answer", label: "Answer", maxLength: 2000 },
  reason: { title: "Deny with a reason", label: "Reason", maxLength: 500 },
};

/** @deprecated Read a control's `form`, or ask `Intake.formOf`. This knows only the forms of release 0.1. */
export function formFor(controlId: string): Form | undefined {
  return new Map(Object.entries(FORMS)).get(controlId.slice(controlId.lastIndexOf(".") + 1));
}
