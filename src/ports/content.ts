/**
 * Markdown fields hold GitHub-flavoured Markdown from untrusted writers. In them, `<@id>` names a
 * person and `<#id>` a channel; nothing in them may ping a channel, a role or everyone.
 */
export type Content = Prose | Card | Checklist | TextFile;

export interface Prose {
  /** `text` is an answer; a `notice` is Errand speaking about itself, and is left out of history. */
  kind: "text" | "notice";
  markdown: string;
  /** People, groups or roles to ping with it. Only code sets this, and never on a previewed text: edits ping nobody. */
  notify?: string[];
}

/** A plan's progress. It is one message, edited as the plan goes on. */
export interface Checklist {
  kind: "plan";
  /** Plain text, at most 100 characters. */
  title: string;
  /** 1 to 20. A title is plain text of at most 80 characters. */
  steps: {
    id: string;
    title: string;
    status: "pending" | "running" | "waiting" | "done" | "failed" | "skipped";
  }[];
  /** At most 200 characters, shown last. It is empty until the plan has ended. */
  markdown: string;
}

/** A file to download, such as a CSV report. It is never edited. */
export interface TextFile {
  kind: "file";
  /** Letters, digits, `.`, `_` and `-` only. */
  name: string;
  /** To be written as UTF-8, unchanged. */
  text: string;
  /** A short caption. */
  markdown: string;
}

/** Shown in the order of its fields. A decided card has no choices and no controls. */
export interface Card {
  kind: "question" | "approval";
  markdown: string;
  /** Shown verbatim and whole, in fixed width, however long. It holds no backticks. */
  details?: string;
  /** Markdown, at most 1,500 characters: who may decide, or who decided what. */
  footer: string;
  /** People, groups or roles from the operator's settings. The only ids that a card may ping. */
  notify: string[];
  /** At most 100. Up to `MAX_CHOICE_BUTTONS` are buttons; more go into selects. */
  choices: Control[];
  /** At most 5, always buttons. */
  controls: Control[];
}

export interface Control {
  /** Opaque, at most 75 characters of `[a-z0-9.-]`. */
  id: string;
  /** Plain text, 1 to 75 UTF-16 units. */
  label: string;
  style?: "primary" | "danger";
  /** Pressing it opens this, and then only the form's submission is a click. */
  form?: Form;
}

export const MAX_CHOICE_BUTTONS = 4;

/** A form with one multi-line text field. */
export interface Form {
  title: string;
  label: string;
  maxLength: number;
}
