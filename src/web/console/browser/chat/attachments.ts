import { el, fill } from "../dom.js";

/** By draft. Files cannot be stored, so these last only until the page is loaded again. */
const unsent = new Map<string, File[]>();

/** The files that go with the next message. */
export function attachmentTray(draftKey: string, changed: () => void) {
  let files: File[] = [];
  const list = el("div", {
    class: "row attached",
    role: "group",
    "aria-label": "Attached files",
    hidden: true,
  });
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  const button = el("button", { type: "button", onclick: () => picker.click() }, "Attach");

  function set(next: File[]): void {
    files = next;
    unsent.set(draftKey, files);
    list.hidden = files.length === 0;
    const chip = (file: File): HTMLElement => {
      const onclick = (): void => set(files.filter((other) => other !== file));
      return el("button", { type: "button", "aria-label": `Remove ${file.name}`, onclick }, `${file.name} ×`);
    };
    fill(list, files.map(chip));
    changed();
  }
  const add = (more: Iterable<File>): void => set([...files, ...more]);

  picker.addEventListener("change", () => {
    add(picker.files ?? []);
    picker.value = "";
  });

  const kept = unsent.get(draftKey);
  if (kept) set(kept);

  return {
    list,
    controls: [picker, button],
    add,
    take(): File[] {
      const taken = files;
      if (taken.length > 0) set([]);
      return taken;
    },
    /** Takes the files that are dropped or pasted there. */
    watch(area: HTMLElement): void {
      const takeFrom = (event: Event, data: DataTransfer | null): void => {
        if (!data?.files.length) return;
        event.preventDefault();
        add(data.files);
      };
      area.addEventListener("dragover", (event) => {
        if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
      });
      area.addEventListener("drop", (event) => takeFrom(event, event.dataTransfer));
      area.addEventListener("paste", (event) => {
        // Cells copied from a spreadsheet come as text and as a picture of it, and the text is what is meant.
        const types = event.clipboardData?.types ?? [];
        if (!(types.includes("text/plain") && types.includes("text/html")))
          takeFrom(event, event.clipboardData);
      });
    },
  };
}
