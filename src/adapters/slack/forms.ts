import type { ViewSubmitAction } from "@slack/bolt";
import type { InputBlock, ModalView, PlainTextInput, PlainTextOption, StaticSelect } from "@slack/types";
import { type Form, type FormField, MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { ClickEvent } from "../../ports/events.js";
import { plainText } from "./render.js";

const FORM = "errand_form";
/** The id of every input, and of the block that holds a form's one text field. */
const INPUT = "text";
const FIELD_PREFIX = "field:";

/** Travels in the modal, so that any replica can take its submission. */
type FormOrigin = Pick<ClickEvent, "controlId" | "address">;

export function modalFor(form: Form, { controlId, address }: ClickEvent): ModalView {
  return {
    type: "modal",
    callback_id: FORM,
    private_metadata: JSON.stringify({ controlId, address } satisfies FormOrigin),
    title: plainText(form.title),
    submit: plainText("Send"),
    blocks: form.fields?.length ? form.fields.map(fieldBlock) : [textBlock(form)],
  };
}

export function submissionOf({ view, user }: ViewSubmitAction): ClickEvent | undefined {
  if (view.callback_id !== FORM) return undefined;
  const { controlId, address }: FormOrigin = JSON.parse(view.private_metadata);
  const values = Object.entries(view.state.values)
    .filter(([id]) => id.startsWith(FIELD_PREFIX))
    .map(([id, { [INPUT]: input }]) => [
      id.slice(FIELD_PREFIX.length),
      input?.selected_option?.value ?? input?.value ?? "",
    ]);
  return {
    type: "click",
    key: `form:${view.id}`,
    at: Date.now(),
    person: { id: user.id, name: user.name ?? user.id },
    address,
    controlId,
    text: typedIn(view),
    ...(values.length > 0 && { values: Object.fromEntries(values) }),
  };
}

/** What was typed into a `textBlock`. */
export function typedIn({ state }: ViewSubmitAction["view"]): string {
  return state.values[INPUT]?.[INPUT]?.value ?? "";
}

export function textBlock({ label, maxLength }: Omit<Form, "title">): InputBlock {
  return {
    type: "input",
    block_id: INPUT,
    label: plainText(label),
    element: {
      type: "plain_text_input",
      action_id: INPUT,
      multiline: true,
      max_length: maxLength,
      focus_on_load: true,
    },
  };
}

function fieldBlock(field: FormField): InputBlock {
  const { name, label, optional, options, value } = field;
  return {
    type: "input",
    block_id: FIELD_PREFIX + name,
    label: plainText(label),
    optional,
    element: options ? select(options, value) : textInput(field),
  };
}

function textInput({ value, multiline }: FormField): PlainTextInput {
  return {
    type: "plain_text_input",
    action_id: INPUT,
    multiline,
    max_length: MAX_FIELD_LENGTH,
    ...(value && { initial_value: value }),
  };
}

function select(options: string[], chosen: string): StaticSelect {
  const optionFor = (value: string): PlainTextOption => ({ value, text: plainText(value) });
  return {
    type: "static_select",
    action_id: INPUT,
    options: options.map(optionFor),
    ...(chosen && { initial_option: optionFor(chosen) }),
  };
}
