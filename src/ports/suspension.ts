import type { FormField } from "./content.js";
import type { Json } from "./json.js";

/** What a card shows of a server's words. */
export const NEED_MESSAGE_LENGTH = 2000;

/** What a call needs from its requester before it can go on. `server` says who asks. */
export type Need = { server: string } & (
  | {
      kind: "sign_in";
      url: string;
      linkMs: number;
      /** Nothing listens for the browser's return, so they paste the address that it ends on. */
      takesAddress: boolean;
    }
  | {
      kind: "form";
      message: string;
      fields: FormField[] /** A built-in tool asks, and no server. */;
      isOwn?: boolean;
    }
  | { kind: "url"; message: string; url: string }
) & {
    /** What was wrong with their last answer. */
    problem?: string;
    /** Comes back with the answer, on any replica. */
    state?: Json;
  };

export interface Answer {
  /** `cancel` is for a card that ended with no answer. */
  action: "accept" | "decline" | "cancel";
  /** A form's fields, as text. */
  values?: Record<string, string>;
  /** The address that was pasted after a sign-in, or what a form held that could not be read as pairs. */
  text?: string;
  state?: Json;
}

/** Ends an attempt of which nothing was done. The call is made again, with the answer, once there is one. */
export class Suspended extends Error {
  override readonly name = "Suspended";

  constructor(readonly need: Need) {
    super(
      need.kind === "sign_in"
        ? `It needs a sign-in to ${need.server} first.`
        : `${need.server} has a question first.`,
    );
  }
}

/** A running call's way to its requester. */
export interface Exchange {
  /** To the need with which the last attempt ended. */
  answer?: Answer;
  /** For a tool that cannot end its attempt. Its time-out waits meanwhile, and a restart loses it. */
  ask(need: Need): Promise<Answer>;
  /** The latest words are shown now and then. */
  progress(text: string): void;
}
