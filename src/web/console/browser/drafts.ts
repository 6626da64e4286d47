const PREFIX = "errand.draft.";

/** What has been typed and not sent. It lasts as long as the tab, or until its user signs out. */
export const drafts = {
  get: (key: string): string | undefined => sessionStorage.getItem(PREFIX + key) ?? undefined,
  set(key: string, text: string | undefined): void {
    if (text === undefined) sessionStorage.removeItem(PREFIX + key);
    else sessionStorage.setItem(PREFIX + key, text);
  },
  /** Those whose keys begin like this. */
  drop(start = ""): void {
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith(PREFIX + start)) sessionStorage.removeItem(key);
    }
  },
};

/** Gives a control its draft, and keeps what is typed into it. */
export function keepDraft(key: string, control: HTMLElement & { value: string }): void {
  control.value = drafts.get(key) ?? control.value;
  control.addEventListener("input", () => drafts.set(key, control.value));
}
