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
  /** This notice lists a slow request's calls, and is edited as they go on. */
  isTimeline?: boolean;
}

export const isTimeline = (content: Content | undefined): boolean =>
  content?.kind === "notice" && content.isTimeline === true;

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
    /** A more exact word to show for `status`: "queued" if it is pending, "denied" or "expired" if it was skipped. */
    note?: string;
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
  /** For a picture or another file that is not text, in place of `text`. Only an adapter that `takesBinaryFiles` gets one. */
  binary?: { mimeType: string; bytes: Uint8Array };
}

/** Shown in the order of its fields. A decided card has nothing to press, except perhaps Undo. */
export interface Card {
  kind: "question" | "approval";
  /** For a notification: plain text on one line. `markdown` begins with the same words. */
  title?: string;
  markdown: string;
  /** Shown verbatim and whole, in fixed width, however long. It holds no backticks. */
  details?: string;
  /** All that `details` says, as Markdown that is easier to read. Show one or the other, whole. */
  readable?: string;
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

/** A form with one multi-line text field, which comes back as a click's `text`. */
export interface Form {
  title: string;
  label: string;
  maxLength: number;
  /**
   * To be shown in place of that field, and sent back as `values`. Where they do not all fit, show the
   * first of them and that field, in which the others can be set.
   */
  fields?: FormField[];
}

export const MAX_FORM_FIELDS = 20;
export const MAX_FIELD_LENGTH = 3000;
export const MAX_LABEL_LENGTH = 45;
export const MAX_OPTIONS = 25;
export const MAX_OPTION_LENGTH = 75;

/** Every value is text, and an empty one means none. The agent validates them. */
export interface FormField {
  /** Its key in `values`. */
  name: string;
  /** Plain text, at most 45 characters. */
  label: string;
  /** To begin with. */
  value: string;
  optional: boolean;
  multiline: boolean;
  /** The values to choose from: at most 25, of at most 75 characters. `value` is one of them, or empty. */
  options?: string[];
}
