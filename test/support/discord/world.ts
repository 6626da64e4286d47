import type { Upload } from "../workplace.js";
import type { MessageBody, Row } from "./bodies.js";
import type { Cdn, StoredFile } from "./cdn.js";
import { ApiError } from "./errors.js";
import type { Overwrite, Permission } from "./permissions.js";

export const CHANNEL = { text: 0, dm: 1, voice: 2, publicThread: 11, privateThread: 12, forum: 15 } as const;
export const MESSAGE = { plain: 0, pinned: 6, reply: 19, threadStarter: 21 } as const;
const DISCORD_EPOCH = 1_420_070_400_000;

export interface User {
  id: string;
  name: string;
  bot?: boolean;
  nick?: string;
  timedOutUntil?: number;
}

export interface Role {
  id: string;
  name: string;
  members: Set<string>;
  botId?: string;
  permissions?: Permission[];
}

export interface Channel {
  id: string;
  type: number;
  name?: string;
  parent?: Channel;
  owner?: User;
  /** The person in a DM. */
  recipient?: User;
  /** In a DM: an id from when the bot first asked for it. */
  openedByBot?: string;
  archived?: boolean;
  archivedAt?: number;
  locked?: boolean;
  closed?: boolean;
  /** By role or person. The server's id stands for everyone. */
  overwrites?: Record<string, Overwrite>;
  /** Who has joined a private thread. */
  invited?: string[];
  /** Oldest first. */
  messages: Message[];
}

export interface Message {
  id: string;
  channel: Channel;
  author: User;
  type: number;
  content: string;
  components: Row[];
  flags: number;
  files: StoredFile[];
  repliesTo?: Message;
  /** Users, roles and "everyone". */
  pings: Set<string>;
  editedAt?: string;
  /** Fields that go on the wire as they are, such as embeds and attachments. */
  extra?: object;
}

export interface Draft
  extends Partial<Pick<Message, "type" | "components" | "flags" | "repliesTo" | "extra">> {
  content: string;
  allowed?: MessageBody["allowed_mentions"];
  at?: number;
  files?: Upload[];
}

export const timeOf = (id: string) => Number(BigInt(id) >> 22n) + DISCORD_EPOCH;
export const isThread = (channel: Channel) => channel.parent !== undefined;

/** One server, its people and their DMs with the bot. */
export class World {
  #serial = 0;
  readonly guildId = this.newId();
  readonly users = new Map<string, User>();
  readonly members = new Set<string>();
  readonly roles = new Map<string, Role>();
  readonly channels = new Map<string, Channel>();
  readonly messages = new Map<string, Message>();
  /** By person. */
  readonly dms = new Map<string, Channel>();
  /** Further fields of the application's wire form, such as `bot_public`. */
  readonly application = {};
  readonly bot = this.addUser("Errand", true);
  readonly otherApp = this.addUser("Monitor", true);
  readonly botRole = this.addRole("Errand", this.bot.id);

  constructor(readonly cdn: Cdn) {}

  newId(at = Date.now()) {
    return String((BigInt(at - DISCORD_EPOCH) << 22n) + BigInt(++this.#serial % 2 ** 22));
  }

  addUser(name: string, bot = false) {
    const user: User = { id: this.newId(), name, bot };
    this.users.set(user.id, user);
    this.members.add(user.id);
    return user;
  }

  addRole(name: string, botId?: string) {
    const role: Role = { id: this.newId(), name, botId, members: new Set(botId ? [botId] : []) };
    this.roles.set(role.id, role);
    return role;
  }

  addChannel(fields: Omit<Channel, "id" | "messages">, id = this.newId()) {
    const channel: Channel = { ...fields, id, messages: [] };
    this.channels.set(id, channel);
    return channel;
  }

  openDm(person: string) {
    const channel =
      this.dms.get(person) ?? this.addChannel({ type: CHANNEL.dm, recipient: this.user(person) });
    this.dms.set(person, channel);
    return channel;
  }

  addMessage(channel: Channel, author: User, { allowed, at, ...draft }: Draft, id = this.newId(at)) {
    const message: Message = {
      ...draft,
      id,
      channel,
      author,
      type: draft.type ?? (draft.repliesTo ? MESSAGE.reply : MESSAGE.plain),
      content: draft.content.trim(),
      components: draft.components ?? [],
      flags: draft.flags ?? 0,
      files: (draft.files ?? []).map((file) => ({ ...file, id: this.newId() })),
      pings: new Set(this.#pingsIn(draft.content, allowed)),
    };
    if (message.type === MESSAGE.reply && message.repliesTo && (allowed?.replied_user ?? true)) {
      message.pings.add(message.repliesTo.author.id);
    }
    channel.messages.push(message);
    this.messages.set(id, message);
    return message;
  }

  editMessage(message: Message, body: MessageBody) {
    message.content = body.content?.trim() ?? message.content;
    message.components = body.components ?? message.components;
    message.flags = body.flags ?? message.flags;
    const microseconds = String(++this.#serial % 1000).padStart(3, "0");
    message.editedAt = new Date().toISOString().replace("Z", `${microseconds}+00:00`);
    for (const id of this.#pingsIn(message.content, body.allowed_mentions)) message.pings.add(id);
  }

  removeMessage(message: Message) {
    message.channel.messages.splice(message.channel.messages.lastIndexOf(message), 1);
    this.messages.delete(message.id);
  }

  user(id: string) {
    const user = this.users.get(id);
    if (!user) throw new Error(`No person has the id ${id}. Use the id that addPerson returned.`);
    return user;
  }

  channel(id: string) {
    const channel = this.channels.get(id);
    if (!channel) throw new ApiError("unknownChannel");
    return channel;
  }

  message(channel: Channel, id: string) {
    const message = this.messages.get(id);
    if (message?.channel !== channel) throw new ApiError("unknownMessage");
    return message;
  }

  /** Whether an overwrite takes this from the bot. */
  deniesBot(channel: Channel, permission: Permission) {
    const { overwrites = {} } = channel.parent ?? channel;
    const own = overwrites[this.bot.id];
    if (own?.allow?.includes(permission)) return false;
    return [own, overwrites[this.guildId]].some((overwrite) => overwrite?.deny?.includes(permission));
  }

  /** Without `allowed_mentions`, every mention pings. */
  #pingsIn(content: string, allowed: Draft["allowed"]) {
    const parses = (kind: "users" | "roles" | "everyone") => !allowed || allowed.parse.includes(kind);
    const pings = parses("everyone") && /@(everyone|here)/.test(content) ? ["everyone"] : [];
    for (const [, sigil, id = ""] of content.matchAll(/<@([!&]?)(\d+)>/g)) {
      const kind = sigil === "&" ? "roles" : "users";
      if (this[kind].has(id) && (parses(kind) || allowed?.[kind].includes(id))) pings.push(id);
    }
    return pings;
  }
}
