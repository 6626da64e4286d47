import type { CallOutcome, ShownState } from "../../agent/index.js";
import type { Checklist, Control, Form, TextFile } from "../../ports/content.js";
import type { Attachment, Person } from "../../ports/events.js";
import type { JsonObject } from "../../ports/json.js";
import type { JournalEntry } from "../../ports/store.js";

// The entries of a web conversation's transcript. Callers of the API depend on these shapes.

interface CardFields {
  turn: string;
  interaction: string;
  /** It waits for a decision. A finished card may still have an action: Undo. */
  open: boolean;
  markdown: string;
  details?: string;
  footer: string;
  /** Each id is the last part of a control's. */
  actions: (Control & { form?: Form })[];
}

interface Audience {
  /** A person's id. */
  onlyFor?: string;
  /** Other readers are not given it. A whisper has only `onlyFor`, and hiding that is up to the caller. */
  private?: true;
}

export type EntryBody = Audience & Body;

type Body =
  | {
      type: "request";
      request: string;
      kind: "message" | "answer" | "cancel";
      person: Pick<Person, "id" | "name">;
      text?: string;
      files?: Omit<Attachment, "source">[];
      interaction?: string;
      action?: string;
      /** The turn that it began or acted on, if that was known at once. */
      turn?: string;
    }
  | { type: "joined"; request: string; turn: string }
  | {
      type: "message";
      turn: string;
      key: string;
      kind: "text" | "notice";
      markdown: string;
      /** These three are on a private answer, which can be shared while it has an action. */
      interaction?: string;
      footer?: string;
      actions?: Control[];
    }
  /** What a slow request's tools have done so far. It is never the answer. */
  | { type: "progress"; turn: string; key: string; markdown: string }
  | ({ type: "question"; closesAt: number } & CardFields)
  | ({
      type: "approval";
      closesAt: number;
      /** The same on every version of a card. */
      call?: string;
      title?: string;
      readable?: string;
      reasons?: string[];
      tool: string;
      arguments: JsonObject;
      votes: string[];
      routed: boolean;
      outcomeUnknown: boolean;
    } & CardFields)
  | {
      type: "tool_call";
      turn: string;
      call: string;
      tool: string;
      /** Absent in what release 0.1 stored. */
      effect?: "read" | "write";
      arguments: JsonObject;
      state: ShownState;
      outcome?: CallOutcome;
    }
  | ({ type: "plan"; turn: string; key: string } & Omit<Checklist, "kind">)
  | ({
      type: "file";
      turn: string;
      key: string;
      mimeType?: string;
      bytes?: number;
      /** Where its bytes are, which callers never see. An entry without it holds its own `text`. */
      stored?: { conversationId: string; blob: string };
      /** Only as callers see it: `text` is empty, and the file has to be downloaded. */
      textOmitted?: true;
    } & Omit<TextFile, "kind" | "binary">)
  | { type: "completed"; turn: string; text: string }
  | { type: "failed"; turn: string; code: string; retryable: boolean; message: string }
  | { type: "waiting"; turn: string }
  | { type: "cleared" }
  | { type: "idle" };

export type Entry = JournalEntry & EntryBody & { at: number };

/** Unfinished text, which is streamed to callers and never stored. */
export type PreviewEvent = { type: "preview"; turn: string; key: string; markdown: string };

/** A command to offer to a newcomer where there is no model. */
export interface Suggestion {
  title: string;
  command: string;
}

export type FileEntry = Extract<Entry, { type: "file" }>;

export type CardEntry = Extract<Entry, { type: "question" | "approval" }>;

/** Its id is the interaction's. */
export type OpenCardEntry = JournalEntry & { card: CardEntry };

/** Apart from the transcript, which drops old entries and can be cleared while a card waits. */
export const openCardsJournal = (conversationId: string): string => `${conversationId}-open-cards`;

export const transcriptJournal = (conversationId: string): string => `${conversationId}-transcript`;

/** Holds only the id of the transcript's last entry, so that looking for news costs little. */
export const transcriptEndJournal = (conversationId: string): string => `${conversationId}-transcript-end`;
