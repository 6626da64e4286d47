import { fillIn, type Input } from "../forms.js";
import type { Typed } from "../workplace.js";
import { type Block, textOf, type View } from "./blocks.js";

const inputBlocks = ({ blocks }: View) => blocks.filter(({ type }) => type === "input");

function inputOf({ label, optional, element }: Block): Input {
  return {
    label: textOf(label),
    value: element?.initial_value ?? textOf(element?.initial_option?.text),
    optional: optional === true,
    multiline: element?.multiline === true,
    maxLength: element?.max_length ?? 3000,
    ...(element?.options && { options: element.options.map(({ text }) => textOf(text)) }),
  };
}

export const inputsIn = (view: View) => inputBlocks(view).map(inputOf);

/** A submission's `view.state`. Slack gives null for what is empty. */
export function stateOf(view: View, typed: Typed) {
  const texts = fillIn(inputsIn(view), typed);
  const values = inputBlocks(view).map(({ block_id = "block", element }, index) => {
    const { type, action_id = "input", options } = element ?? { type: "" };
    const held = options
      ? { selected_option: options.find(({ text }) => textOf(text) === texts[index]) ?? null }
      : { value: texts[index] || null };
    return [block_id, { [action_id]: { type, ...held } }];
  });
  return { values: Object.fromEntries(values) };
}
