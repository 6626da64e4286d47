import { el } from "../dom.js";
import { messageOf } from "../format.js";
import { markdown } from "../markdown.js";
import { problemLine } from "../pieces.js";
import type { EntryOf } from "../wire.js";

const PICTURES = /^image\/(png|jpeg|gif|webp)$/;

/** One of Errand's files. An `img` or a link cannot send the token, so `load` fetches it. */
export function file(entry: EntryOf<"file">, load: (key: string) => Promise<Blob>): HTMLElement {
  const { key, name, mimeType = "", markdown: caption } = entry;
  const problem = problemLine();
  const complain = (error: unknown): void => {
    problem.textContent = messageOf(error);
  };
  const save = (blob: Blob): void => {
    // This type keeps the browser from ever showing the file as a page.
    const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
    el("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
    problem.textContent = "";
  };
  const download = el(
    "div",
    {},
    el("button", { onclick: () => load(key).then(save, complain) }, `Download ${name}`),
  );
  const show = (blob: Blob): void => {
    const reader = new FileReader();
    reader.onload = () =>
      download.before(el("img", { class: "picture", alt: name, src: String(reader.result) }));
    reader.readAsDataURL(blob);
  };
  if (PICTURES.test(mimeType)) load(key).then(show, complain);
  return el(
    "article",
    { class: "stack", "aria-label": "File" },
    caption && markdown(caption),
    download,
    problem,
  );
}
