import { el } from "../dom.js";
import { attachmentTray } from "./attachments.js";

/** `send` resolves with whether the message was taken. If it was not, its text and files come back. */
export function composer(on: { send(text: string, files: File[]): Promise<boolean>; stop(): void }) {
  const input = el("textarea", { rows: 1, "aria-label": "Message", placeholder: "Message Errand" });
  const stop = el("button", { type: "button", class: "danger", hidden: true, onclick: on.stop }, "Stop");
  const tray = attachmentTray(() => focus());
  const element = el(
    "form",
    { class: "composer" },
    tray.controls,
    input,
    stop,
    el("button", { class: "primary" }, "Send"),
  );
  // Not on a touch screen, where it would raise the keyboard.
  const focus = (): void => {
    if (matchMedia("(pointer: fine)").matches) input.focus();
  };

  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const text = input.value.trim();
    const files = tray.take();
    if (!text && files.length === 0) return;
    input.value = "";
    if (await on.send(text, files)) return;
    input.value = `${text}\n${input.value}`.trim();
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
