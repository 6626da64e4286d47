import type { SeenField, Typed } from "./workplace.js";

export interface Input extends SeenField {
  maxLength: number;
}

/** What each input holds once this has been typed, by the rules that both platforms' clients share. */
export function fillIn(inputs: Input[], typed: Typed): string[] {
  const labels = inputs.map(({ label }) => label);
  if (typeof typed === "string" && inputs.length > 1) {
    throw new Error(`Say which field to type in. The form has: ${labels.join(", ")}`);
  }
  const byLabel = new Map(typeof typed === "string" ? [[labels[0] ?? "", typed]] : Object.entries(typed));
  for (const label of byLabel.keys()) {
    if (!labels.includes(label)) throw new Error(`The form has no "${label}", only: ${labels.join(", ")}`);
  }
  return inputs.map(({ label, value: initial, optional, multiline, options, maxLength }) => {
    const value = byLabel.get(label) ?? initial;
    if (value === "" && !optional) throw new Error(`"${label}" is required.`);
    if (value !== "" && options && !options.includes(value)) {
      throw new Error(`"${label}" has no option "${value}", only: ${options.join(", ")}`);
    }
    return (multiline ? value : value.replaceAll("\n", " ")).slice(0, maxLength);
  });
}
