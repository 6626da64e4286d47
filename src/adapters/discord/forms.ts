import {
  type APIInteractionResponse,
  type APILabelComponent,
  type APIModalSubmitInteraction,
  ComponentType,
  InteractionResponseType,
  type ModalSubmitComponent,
  TextInputStyle,
} from "discord.js";
import { type Form, type FormField, MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { ClickEvent } from "../../ports/events.js";
import { clip } from "../../util/text.js";

const MAX_COMPONENTS = 5;
/** Of a description, and of a placeholder. */
const MAX_HINT_LENGTH = 100;
const TEXT = "text";
const FIELD_PREFIX = "field:";

export function modalFor(controlId: string, form: Form): APIInteractionResponse {
  const { title, fields = [] } = form;
  const shown = fields.length > MAX_COMPONENTS ? fields.slice(0, MAX_COMPONENTS - 1) : fields;
  const others = fields.slice(shown.length).map(({ name }) => name);
  const components = shown.map(fieldInput);
  if (fields.length === 0 || others.length > 0) components.push(textInput(form, others));
  return { type: InteractionResponseType.Modal, data: { custom_id: controlId, title, components } };
}

export function submittedIn({ data }: APIModalSubmitInteraction): Pick<ClickEvent, "text" | "values"> {
  const inputs = data.components.flatMap((item) => (item.type === ComponentType.Label ? item.component : []));
  const values = inputs
    .filter(({ custom_id }) => custom_id.startsWith(FIELD_PREFIX))
    .map((input) => [input.custom_id.slice(FIELD_PREFIX.length), contentOf(input)]);
  return {
    text: contentOf(inputs.find(({ custom_id }) => custom_id === TEXT)),
    ...(values.length > 0 && { values: Object.fromEntries(values) }),
  };
}

function contentOf(input: ModalSubmitComponent | undefined): string {
  if (input?.type === ComponentType.StringSelect) return input.values[0] ?? "";
  return (input?.type === ComponentType.TextInput && input.value) || "";
}

function fieldInput({ name, label, value, optional, multiline, options }: FormField): APILabelComponent {
  const common = { custom_id: FIELD_PREFIX + name, required: !optional };
  return {
    type: ComponentType.Label,
    label,
    component: options
      ? {
          ...common,
          type: ComponentType.StringSelect,
          min_values: optional ? 0 : 1,
          options: options.map((option) => ({ label: option, value: option, default: option === value })),
        }
      : {
          ...common,
          type: ComponentType.TextInput,
          style: multiline ? TextInputStyle.Paragraph : TextInputStyle.Short,
          max_length: MAX_FIELD_LENGTH,
          ...(value && { value }),
        },
  };
}

/** `others` are the fields that can be set only here. Their list runs on from the description into the placeholder. */
function textInput({ label, maxLength }: Form, others: string[]): APILabelComponent {
  const list = `For ${others.join(", ")}`;
  const end = list.length <= MAX_HINT_LENGTH ? list.length : list.lastIndexOf(" ", MAX_HINT_LENGTH);
  const rest = list.slice(end + 1);
  return {
    type: ComponentType.Label,
    label,
    ...(others.length > 0 && { description: list.slice(0, end) }),
    component: {
      type: ComponentType.TextInput,
      custom_id: TEXT,
      style: TextInputStyle.Paragraph,
      max_length: maxLength,
      required: others.length === 0,
      ...(rest && { placeholder: clip(rest, MAX_HINT_LENGTH) }),
    },
  };
}
