import { el } from "../dom.js";
import { drafts, keepDraft } from "../drafts.js";
import { attachmentTray } from "./attachments.js";

/** `send` resolves with whether the message was taken. If it was not, its text and files come back. */
export function composer(
  draftKey: string,
  on: { send(text: string, files: File[]): Promise<boolean>; stop(): void },
) {
  const input = el("textarea", { rows: 1, "aria-label": "Message", placeholder: "Message Errand" });
  const stop = el("button", { type: "button", class: "danger", hidden: true, onclick: on.stop }, "Stop");
  // Not on a touch screen, where it would raise the keyboard.
  const focus = (): void => {
    if (matchMedia("(pointer: fine)").matches) input.focus();
  };
  const tray = attachmentTray(draftKey, focus);
  keepDraft(draftKey, input);
  const element = el(
    "form",
    { class: "composer" },
    tray.controls,
    input,
    stop,
    el("button", { class: "primary" }, "Send"),
  );

  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const text = input.value.trim();
    const files = tray.take();
    if (!text && files.length === 0) return;
    input.value = "";
    drafts.set(draftKey, undefined);
    if (await on.send(text, files)) return;
    input.value = `${text}\n${drafts.get(draftKey) ?? ""}`.trim();
    drafts.set(draftKey, input.value);
    tray.add(files);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });

  const showStop = (shown: boolean): void => {
    if (!shown && document.activeElement === stop) focus();
    stop.hidden = !shown;
  };
  return { element, tray, showStop, focus };
}
