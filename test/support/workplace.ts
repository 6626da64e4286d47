import type { Checklist } from "../../src/ports/content.js";

/** A thread or DM, as a test refers to it. In a Slack DM it covers all of the DM's threads. */
export interface Spot {
  channel: string;
  thread?: string;
}

/** One of the bot's messages, as it looks now. */
export interface Seen {
  id: string;
  spot: Spot;
  /** Everything readable in it apart from buttons, with the platform's escapes undone. */
  text: string;
  /** Labels of its live buttons and select options. */
  buttons: string[];
  /** Ids of the people, groups and roles that it notified, and "everyone" for any broadcast. */
  pings: string[];
  /** A native stream that has not been stopped. */
  streaming: boolean;
  files: { name: string; text: string; bytes: Uint8Array }[];
  /** Only on a checklist, whose `text` has one line for each step. */
  steps?: Pick<Checklist["steps"][number], "title" | "status">[];
}

/** For a form with one text field, or by label. A field that is not named keeps its value, and "" empties one. */
export type Typed = string | Record<string, string>;

/** An input of a form, as it opened. */
export interface SeenField {
  label: string;
  value: string;
  optional: boolean;
  multiline: boolean;
  options?: string[];
  /** Its description and its placeholder. */
  hint?: string;
}

export interface Upload {
  name: string;
  mimeType: string;
  bytes: Uint8Array;
}

export interface MessageOptions {
  files?: Upload[];
}

export type Fault =
  /** The platform does the work, then drops the connection without replying. */
  | { type: "lost_reply" }
  | { type: "rate_limit"; retryAfterSeconds: number }
  /** A 500, with nothing done. */
  | { type: "server_error" };

/**
 * A chat platform's loopback stand-in, driven as people would use it, so that one suite serves both
 * platforms. Actions resolve once the event is on its way. Like the real service, Slack's stand-in
 * redelivers what is not acknowledged, and Discord's does not. Several bots may connect at once.
 */
export interface Workplace {
  readonly platform: "slack" | "discord";
  /** The variables that point Errand at this stand-in. */
  readonly env: Record<string, string>;
  /** The Slack team or Discord server. */
  readonly workspace: string;

  addPerson(name: string, options?: { timeZone?: string; guest?: boolean }): string;
  /** A Slack user group or a Discord role. Calling it again with the same name sets the members. */
  setGroup(name: string, members: string[]): string;
  addChannel(name: string): string;
  deleteChannel(channel: string): void;
  /** From now on only these people, and the bot, may see the channel and post there. */
  restrictChannel(channel: string, members: string[]): void;

  /** Mentions the bot at the top of a channel. Resolves with the thread where the answer belongs. */
  mention(person: string, channel: string, text: string, options?: MessageOptions): Promise<Spot>;
  dm(person: string, text: string, options?: MessageOptions): Promise<Spot>;
  /** Starts a thread with a post that does not mention the bot. With no person, another app posts. */
  startThread(person: string | undefined, channel: string, text: string): Promise<Spot>;
  /**
   * Another app posts at the top of a channel, with its words in attachments, blocks or embeds and no
   * plain text. Resolves with the thread where an answer belongs.
   */
  appPost(appName: string, channel: string, text: string): Promise<Spot>;
  /** `<@id>` in any text mentions that person. `mention` adds a mention of the bot. */
  say(
    person: string,
    spot: Spot,
    text: string,
    options?: MessageOptions & { mention?: boolean },
  ): Promise<void>;
  /**
   * Presses a button or picks an option as `message` showed it, even if it has been edited since.
   * With `typed`, waits for the form to open and submits it. Resolves with whether the bot
   * acknowledged in time. Rejects what the real client would not send, such as an empty required field.
   */
  click(person: string, message: Seen, label: string, typed?: Typed): Promise<boolean>;
  /** The inputs of the form that was last typed into. */
  lastForm(): SeenField[];
  /** Delivers the latest event once more. */
  repeatLastEvent(): Promise<void>;

  /** The bot's messages there, oldest first. With no `thread`, a channel's top level. */
  messages(spot: Spot): Seen[];
  /** The bot's DM with this person, once either of them has opened it. */
  dmOf(person: string): Spot | undefined;
  /** From now on the bot cannot write there. */
  closeDms(person: string): void;
  /** The thread under one of the bot's top-level messages. */
  threadUnder(message: Seen): Spot;
  /** What the bot has shown to this person alone. */
  whispers(person: string): string[];
  /** How many bots are connected and ready for events. */
  connections(): number;
  /** Requests that the real service would have refused as malformed or over a limit. */
  readonly violations: string[];

  /** Asked before each request that creates ("post") or changes ("edit") a message. */
  faults: ((action: "post" | "edit") => Fault | undefined) | undefined;
  /** Awaited before a post with this body appears. */
  beforePost: ((body: string) => unknown) | undefined;
  close(): Promise<void>;
}
