import { openForm } from "../dialog.js";
import { el } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { field } from "../pieces.js";
import type { Form } from "../wire.js";

export interface Filled {
  text?: string;
  values?: Record<string, string>;
}

type Field = NonNullable<Form["fields"]>[number];

/** Opens the form behind a card's button, as it was last left: a submission may yet be refused. */
export function fillIn(form: Form, draftKey: string, submit: (filled: Filled) => Promise<void>): void {
  const { title, label, maxLength, fields = [] } = form;
  if (fields.length === 0) {
    const input = el("textarea", { rows: 4, required: true, maxlength: maxLength });
    keepDraft(draftKey, input);
    openForm(title, "Submit", field(label, input), () => submit({ text: input.value }));
    return;
  }
  const rows = fields.map((each) => {
    const control = controlFor(each, maxLength);
    control.value = each.value;
    // Read back, since a control tidies line ends, and that is no edit.
    const initial = control.value;
    keepDraft(`${draftKey}/${each.name}`, control);
    return { ...each, control, initial };
  });
  const labelled = rows.map((row) =>
    field(row.optional ? `${row.label} (optional)` : row.label, row.control),
  );
  openForm(title, "Submit", labelled, () => {
    const changed = rows.filter(({ control, initial }) => control.value !== initial);
    return submit({ values: Object.fromEntries(changed.map(({ name, control }) => [name, control.value])) });
  });
}

function controlFor(
  { optional, multiline, options }: Field,
  maxlength: number,
): HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement {
  const required = !optional;
  if (options) {
    const choices = options.map((value) => el("option", { value }, value));
    return el("select", { required }, optional && el("option", { value: "" }, "(none)"), choices);
  }
  return multiline
    ? el("textarea", { rows: 4, required, maxlength })
    : el("input", { required, maxlength, autocapitalize: "off", autocomplete: "off" });
}
