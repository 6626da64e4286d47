import { fillIn, type Input } from "../forms.js";
import type { Typed } from "../workplace.js";
import type { Modal } from "./bodies.js";

export function inputsIn({ components }: Modal): Input[] {
  return components.map(({ label, description, component }) => {
    const hint = [description, component.placeholder].filter(Boolean).join(" ");
    const common = { label, optional: !component.required, ...(hint && { hint }) };
    if (component.type === 4) {
      const { value = "", style, max_length: maxLength } = component;
      return { ...common, value, multiline: style === 2, maxLength };
    }
    const value = component.options.find((option) => option.default)?.label ?? "";
    const options = component.options.map((option) => option.label);
    return { ...common, value, multiline: false, maxLength: 100, options };
  });
}

/** The `data` of the modal's submission. */
export function submissionOf(modal: Modal, typed: Typed) {
  const texts = fillIn(inputsIn(modal), typed);
  const components = modal.components.map(({ component }, index) => {
    const held =
      component.type === 4
        ? { value: texts[index] }
        : { values: component.options.flatMap(({ label, value }) => (label === texts[index] ? value : [])) };
    return { type: 18, component: { type: component.type, custom_id: component.custom_id, ...held } };
  });
  return { custom_id: modal.custom_id, components };
}
