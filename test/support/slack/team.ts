import type { ServerResponse } from "node:http";
import type { Seen, Spot, Upload } from "../workplace.js";
import {
  asStored,
  type Block,
  pingsIn,
  type Reading,
  read,
  stepsIn,
  unescapeText,
  type View,
} from "./blocks.js";
import { MANIFEST } from "./manifest.js";
import { Refusal } from "./refusal.js";

export const TEAM = "T0000TEAM";
export const APP = "A0ERRAND0";
export const BOT = "B0ERRAND0";
export const BOT_USER = "U0ERRAND0";
export const BOT_TOKEN = "xoxb-stand-in";

export interface User {
  id: string;
  name: string;
  team_id: string;
  tz?: string;
  title?: string;
  is_restricted?: boolean;
  is_admin?: boolean;
  is_bot?: boolean;
  deleted?: boolean;
}

export interface StoredFile extends Upload {
  id: string;
  /** The bot's message that holds it. */
  share?: Message;
  /** Further fields of the wire form, such as `is_external`. */
  extra?: object;
  /** Answers its download in place of the file host. */
  serve?(response: ServerResponse): void;
}

export interface Message {
  channel: string;
  ts: string;
  thread_ts?: string;
  text: string;
  user?: string;
  bot_id?: string;
  blocks?: Block[];
  metadata?: { event_payload?: { kind?: string } };
  files?: StoredFile[];
  stream?: { state: "live" | "stopped" | "expired" | "halted"; chunked: boolean; since: number };
  pings?: Set<string>;
  /** Further fields of the wire form, such as `attachments` or `subtype`. */
  extra?: object;
}

export interface Channel {
  id: string;
  name: string;
  type: "channel" | "group" | "im" | "mpim";
  /** Whoever has posted there or was let in, apart from the bot. */
  members: Set<string>;
  /** Nobody joins by posting. */
  restricted?: boolean;
  /** Further fields of the wire form, such as `is_archived`. */
  extra?: object;
  messages: Map<string, Message>;
  /** Replies by their parent's ts; the top level is under "". */
  threads: Map<string, Message[]>;
}

const STREAM_LIFE_MS = 5 * 60_000;

/** What one Slack workspace holds. */
export class Team {
  readonly users = new Map<string, User>([
    [BOT_USER, { id: BOT_USER, name: "Errand", team_id: TEAM, is_bot: true }],
  ]);
  readonly groups = new Map<string, { id: string; handle: string; users: string[] }>();
  readonly channels = new Map<string, Channel>();
  /** Other apps' bots, by name. */
  readonly apps = new Map<string, { id: string; app_id: string; name: string }>();
  readonly files = new Map<string, StoredFile>();
  maxFileBytes = 2 ** 30;
  readonly whispers = new Map<string, string[]>();
  readonly closedDms = new Set<string>();
  /** Agent session statuses, by `channel:thread`. */
  readonly statuses = new Map<string, string>();
  readonly #views = new WeakMap<Message, Seen>();
  readonly #actions = new WeakMap<Seen, Reading["actions"]>();
  manifest = MANIFEST;
  /** By person. */
  readonly homes = new Map<string, View>();
  /** Suggested prompts, by DM. */
  readonly prompts = new Map<string, string[]>();
  /** Block types that `blocks.validate` finds fault with. */
  readonly refusedBlocks = new Set<string>();
  #serial = 0;
  #micros = 0;

  newId(prefix: string) {
    return `${prefix}${String(++this.#serial).padStart(8, "0")}`;
  }

  newTs() {
    this.#micros = Math.max(this.#micros + 1, Date.now() * 1000);
    return String(this.#micros).replace(/(\d{6})$/, ".$1");
  }

  addChannel(name: string, type: Channel["type"], id = this.newId(type === "im" ? "D" : "C")) {
    if (!this.channels.has(id)) {
      this.channels.set(id, { id, name, type, members: new Set(), messages: new Map(), threads: new Map() });
    }
    return id;
  }

  dmId(person: string) {
    return `D${person.slice(1)}`;
  }

  openDm(person: string) {
    return this.addChannel("", "im", this.dmId(person));
  }

  app(name: string) {
    const app = this.apps.get(name) ?? { id: this.newId("B"), app_id: this.newId("A"), name };
    this.apps.set(name, app);
    return app;
  }

  channel(id: string | undefined) {
    const channel = this.channels.get(id ?? "");
    if (!channel) throw new Refusal("channel_not_found");
    return channel;
  }

  message(channel: string | undefined, ts: string | undefined) {
    const message = this.channel(channel).messages.get(ts ?? "");
    if (!message) throw new Refusal("message_not_found");
    return message;
  }

  add(fields: Omit<Message, "ts">) {
    const { messages, threads } = this.channel(fields.channel);
    const message: Message = { ...fields, ts: this.newTs() };
    const siblings = threads.get(message.thread_ts ?? "") ?? [];
    siblings.push(message);
    threads.set(message.thread_ts ?? "", siblings);
    messages.set(message.ts, message);
    return message;
  }

  remove(message: Message) {
    const { messages, threads } = this.channel(message.channel);
    const siblings = threads.get(message.thread_ts ?? "") ?? [];
    siblings.splice(siblings.indexOf(message), 1);
    messages.delete(message.ts);
  }

  /** Call after any change to a bot's message. An edit notifies no person, but may not hold a broadcast. */
  changed(message: Message, { edit = false } = {}) {
    const pings = [...read(message.blocks ?? []).pings, ...pingsIn(message.text, { bareWords: false })];
    message.pings ??= new Set();
    for (const id of pings) if (!edit || !id.startsWith("U")) message.pings.add(id);
    this.#views.delete(message);
  }

  streamState(message: Message) {
    if (message.stream?.state === "live" && Date.now() - message.stream.since > STREAM_LIFE_MS) {
      this.endStream(message, "expired");
    }
    return message.stream?.state;
  }

  endStream(message: Message, state: "stopped" | "expired" | "halted") {
    if (message.stream) message.stream.state = state;
    this.#views.delete(message);
  }

  botMessages({ channel: id, thread }: Spot) {
    const channel = this.channels.get(id);
    const whole = channel?.type === "im" && !thread;
    const messages = whole ? [...channel.messages.values()] : (channel?.threads.get(thread ?? "") ?? []);
    return messages.filter((message) => message.user === BOT_USER);
  }

  view(message: Message): Seen {
    const streaming = this.streamState(message) === "live";
    const cached = this.#views.get(message);
    if (cached) return cached;
    const { text, actions } = read(message.blocks ?? []);
    const { channel, thread_ts: thread } = message;
    const seen = {
      id: message.ts,
      spot: thread && !channel.startsWith("D") ? { channel, thread } : { channel },
      text: message.blocks ? text : unescapeText(message.text),
      buttons: actions.map(([label]) => label),
      pings: [...(message.pings ?? [])],
      streaming,
      files: (message.files ?? []).map(({ name, bytes }) => ({
        name,
        text: Buffer.from(bytes).toString(),
        bytes,
      })),
      ...(message.metadata?.event_payload?.kind === "plan" && { steps: stepsIn(message.blocks ?? []) }),
    };
    this.#views.set(message, seen);
    this.#actions.set(seen, actions);
    return seen;
  }

  actionOf(seen: Seen, label: string) {
    const actions =
      this.#actions.get(seen) ?? read(this.message(seen.spot.channel, seen.id).blocks ?? []).actions;
    const action = actions.find(([shown]) => shown === label)?.[1];
    if (!action) throw new Error(`No button or option "${label}" among: ${seen.buttons.join(", ")}`);
    return action;
  }

  onWire(message: Message, { withMetadata = true } = {}) {
    const { ts, thread_ts, text, user, bot_id, blocks, metadata, extra } = message;
    const stream = this.streamState(message);
    const replies = this.channels.get(message.channel)?.threads.get(ts);
    return {
      type: "message",
      ts,
      thread_ts: thread_ts ?? (replies && ts),
      reply_count: replies?.length,
      latest_reply: replies?.at(-1)?.ts,
      text,
      user,
      team: this.users.get(user ?? "")?.team_id,
      bot_id,
      app_id: bot_id === BOT ? APP : undefined,
      blocks: blocks?.map(asStored),
      metadata: withMetadata ? metadata : undefined,
      streaming_state: stream && (stream === "live" ? "in_progress" : "completed"),
      ...extra,
    };
  }
}
