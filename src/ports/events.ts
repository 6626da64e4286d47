export interface Person {
  id: string;
  name: string;
  /** An IANA name, where the platform knows it. */
  timeZone?: string;
  /** A guest, or someone from another organisation. */
  guest?: boolean;
  /** Another app or a webhook. `name` is the app's own, not one that a post chose for itself, where the platform tells them apart. */
  app?: boolean;
}

/** The person at the terminal, who can edit the settings anyway, so no list binds them. */
export const OPERATOR_ID = "terminal";

/** Identifies a conversation, and the channel whose memory it shares. */
export interface Place {
  platform: string;
  /** The Slack team or Discord server. Empty where there is none. */
  workspace: string;
  /** A DM or a private thread is its own channel. */
  channel: string;
  /** Without the `#`. Absent in a DM, or if it could not be looked up. */
  channelName?: string;
  /** For a private thread: the channel whose settings it inherits. */
  parentChannel?: string;
  /** Absent where the whole channel is one conversation: a DM, a private thread, inline replies. */
  thread?: string;
  direct: boolean;
}

/** Where a message is posted. It is stored, so any replica can deliver to it at any later time. */
export interface Address {
  platform: string;
  channel: string;
  thread?: string;
  /** Whatever else the adapter needs in order to post here. The agent never reads it. */
  hints?: Record<string, string>;
}

interface PersonEvent {
  /** The same for every delivery of this event, on every replica. */
  key: string;
  /** When it happened, in epoch milliseconds. */
  at: number;
  person: Person;
  /** Where to respond. */
  address: Address;
}

export interface MessageEvent extends PersonEvent {
  type: "message";
  place: Place;
  /** After `Adapter.describe`: Markdown as typed, with `@name` for mentions and none of the bot. */
  text: string;
  /** A DM, a mention of the bot or a reply to it. The agent decides about other thread messages. */
  addressed: boolean;
  /** The other people whom it mentions or replies to. */
  mentions: Person[];
  /** It follows earlier messages that `Adapter.readThread` can fetch. */
  hasEarlier: boolean;
  /** The message that it replies to outside a thread, by the id that `Adapter.post` would give it. */
  repliesTo?: string;
  attachments?: Attachment[];
  /** The one message that it points at, where `readThread` would not give that or would not single it out. */
  repliedTo?: Remark;
  /** What it shows beside its writer's words: previews of links, forwarded messages. A page's author is an `app`. */
  embeds?: Remark[];
  /** It is the message with this `key` and `at`, as edited. It is answered only if it was not before. */
  edited?: boolean;
  /** The app through which the person posted it. That may be a program, so it decides no card. */
  via?: string;
}

export interface Attachment {
  name: string;
  mimeType: string;
  bytes: number;
  /** Whatever the adapter needs to download it, on any replica and days later. The agent never reads it. */
  source: Record<string, string>;
}

export interface ClickEvent extends PersonEvent {
  type: "click";
  /** The id of the choice or control, as the card gave it. */
  controlId: string;
  /** It stands for a typed word. Adapters never set this. */
  typed?: boolean;
  /** What was typed into the control's form. */
  text?: string;
  /** What its form's fields then held, by name. One that is absent keeps its value. */
  values?: Record<string, string>;
}

/** The platform's own Stop button. It ends the person's running request. */
export interface StopEvent extends PersonEvent {
  type: "stop";
  place: Place;
  /** It ends those that wait on a card too, as a typed `stop` does. */
  all?: boolean;
}

export type PlatformEvent = MessageEvent | ClickEvent | StopEvent;

/** Something said in a thread by a person or another app, and not to Errand. */
export interface Remark {
  at: number;
  author: Person;
  text: string;
  attachments?: Attachment[];
  /** Opens it in the platform's app. */
  link?: string;
  /** From its thread, oldest first. */
  replies?: Remark[];
}
