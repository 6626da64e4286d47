import { type Child, el } from "./dom.js";
import { messageOf } from "./format.js";
import { problemLine } from "./pieces.js";

/** A modal form. If `submit` rejects, it stays open with the error and with what was typed. */
export function openForm(
  title: string,
  action: string,
  fields: Child,
  submit: () => Promise<void> | void,
): void {
  const problem = problemLine();
  const form = el(
    "form",
    { class: "stack" },
    el("h2", {}, title),
    fields,
    problem,
    el(
      "div",
      { class: "row" },
      el("button", { class: "primary" }, action),
      el("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    ),
  );
  const dialog = el("dialog", { class: "panel", "aria-label": title, onclose: () => dialog.remove() }, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await submit();
      dialog.close();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
  });
  document.body.append(dialog);
  dialog.showModal();
}
