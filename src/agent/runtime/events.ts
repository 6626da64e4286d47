import type { ClickEvent, MessageEvent, PlatformEvent, StopEvent } from "../../ports/events.js";
import type { Arguments, Member } from "../../ports/tools.js";
import type { ConversationFile } from "../../ports/working-set.js";

// A platform's event as it is stored, and then as the state machine gets it.

export type ReceivedEvent = PlatformEvent & Receipt;

interface Receipt {
  receivedAt: number;
  /** The message was over the limit, so its text was not stored. */
  tooLong?: boolean;
  /** A schedule wrote the message, in its creator's name. */
  scheduled?: boolean;
  /** That schedule's. */
  exposure?: string[];
  /** It is an edit of a message that was stored before. */
  isRepeat?: boolean;
  /** Its group has sent it here, with a title unless the thread begins with it. */
  alert?: { groupId: string; title?: string; isResolved: boolean; instructions?: string };
}

/** What had to be looked up about an event, so that the transition can be pure. */
interface LookedUp extends Receipt {
  person: Member;
  /** Why Errand will not act on it. */
  refusal?: string;
  refusalCode?: "no_access" | "too_many_messages";
  /** The people who have voted on cards here, with their groups as they are now. */
  voters: Member[];
}

/** What a person sees around a message, as the model gets it. */
export interface Context {
  text: string;
  exposure: string[];
  /** For `read_attachment`. */
  files: ConversationFile[];
  /** Those that the request is likely to be about, which the model is shown unasked. */
  pictures: ConversationFile[];
}

export type ResolvedMessage = MessageEvent &
  LookedUp & {
    /** The thread so far, quoted. */
    earlier?: Context;
    /** What the model is to do with a message that no person has just written. */
    brief?: string;
    /** What the operator wants done about an app's post. */
    instructions?: string;
    /** It was a vote on another conversation's card, or an alert of a group, and has been sent there. */
    forwarded?: boolean;
  };
export type ResolvedClick = ClickEvent &
  LookedUp & {
    /** Why the request behind its card would now be refused. */
    requestRefusal?: string;
    /** What its card's arguments come to with the changes in its form. */
    edited?: Arguments | { problem: string };
  };
export type ResolvedStop = StopEvent & LookedUp;
export type ResolvedEvent = ResolvedMessage | ResolvedClick | ResolvedStop;
