import PQueue from "p-queue";
import { messageOf } from "../../ports/errors.js";
import type { Address, Attachment, MessageEvent, Person, Place } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { MINUTE_MS } from "../../util/time.js";
import { ignoring, type SlackClient } from "./client.js";
import { attachmentOf } from "./files.js";
import type { Identity } from "./identity.js";
import { isChannel, isDirect, isGroup, isUser, isWorkspace, PLATFORM } from "./ids.js";
import { Lookup, type Need } from "./lookup.js";
import {
  allMembers,
  type ChannelInfo,
  joinedChannels,
  lookUpChannel,
  type Member,
  memberOf,
} from "./members.js";

/** Of people, and of channels, in one text. Any more keep their ids. */
const MAX_LOOKUPS = 20;
const CHANNEL_TOKEN = /<#([CG][A-Z0-9]+)>/g;
const CONCURRENCY = 32;

/** For what decides someone's rights, or which settings apply. */
const DECISIVE: Need = { orExpired: true, patient: true };
/** For a name in some text, which is worth no wait. */
const COSMETIC: Need = { orExpired: true };

type Words = Pick<MessageEvent, "text" | "mentions">;

/** People, apps, channels, user groups and links, looked up on demand and cached. */
export class Directory {
  readonly #queue = new PQueue({ concurrency: CONCURRENCY });
  readonly #members = new Lookup<Member>(this.#queue, {
    ttlMs: 10 * MINUTE_MS,
    one: async (id) =>
      memberOf(id, (await this.client.users.info({ user: id })).user ?? {}, await this.self()),
    all: () => allMembers(this.client, this.self),
  });
  readonly #channels = new Lookup<ChannelInfo>(this.#queue, {
    ttlMs: 10 * MINUTE_MS,
    one: (id) => lookUpChannel(this.client, id),
    all: () => joinedChannels(this.client),
  });
  readonly #bots = new Lookup(this.#queue, {
    ttlMs: 10 * MINUTE_MS,
    one: async (bot) => ({ name: (await this.client.bots.info({ bot })).bot?.name }),
  });
  readonly #files = new Lookup(this.#queue, {
    ttlMs: MINUTE_MS,
    one: async (id) => attachmentOf({ id, ...(await this.client.files.info({ file: id })).file }),
  });
  readonly #links = new Lookup(this.#queue, {
    ttlMs: 10 * MINUTE_MS,
    one: async (thread) => {
      const [channel = "", message_ts = ""] = thread.split("/");
      return { permalink: (await this.client.chat.getPermalink({ channel, message_ts })).permalink };
    },
  });
  readonly #groups = new Lookup(this.#queue, {
    ttlMs: MINUTE_MS,
    one: async (usergroup) => {
      const list = await this.client.usergroups.users.list({ usergroup }).catch(ignoring("no_such_subteam"));
      return new Set(list?.users);
    },
  });
  #handles = new Map<string | undefined, string | undefined>();
  #handlesAt = 0;

  constructor(
    private readonly client: SlackClient,
    private readonly self: () => Promise<Identity>,
    private readonly log: Log,
  ) {}

  async describe(message: MessageEvent): Promise<MessageEvent> {
    const { place, address, person: sender } = message;
    const [person, words, channelName, attachments] = await Promise.all([
      sender.app ? this.app(sender, address.hints?.bot, DECISIVE) : this.identify(sender.id),
      this.fillNames(message),
      place.direct ? undefined : this.#channelName(place.channel, DECISIVE),
      message.attachments && Promise.all(message.attachments.map((file) => this.#completed(file))),
    ]);
    const named = channelName ? { ...place, channelName } : place;
    return { ...message, ...words, person, place: named, ...(attachments && { attachments }) };
  }

  /** Someone whose rights depend on the answer. */
  identify(id: string): Promise<Person> {
    return this.person(id, DECISIVE);
  }

  async person(id: string, need = COSMETIC): Promise<Person> {
    const member = await this.#members.get(id, need).catch(this.#shrug(id));
    return member?.person ?? { id, name: id, guest: true };
  }

  /** Who wrote a message that a preview shows, where a bot looks like a person. */
  async author(shown: Person): Promise<Person> {
    const member = await this.#members.get(shown.id, COSMETIC).catch(this.#shrug(shown.id));
    if (!member) return { ...shown, guest: true };
    return member.isBot ? { ...shown, app: true } : member.person;
  }

  /** Not a bot's user. Rejects if it cannot tell. */
  async isPerson(id: string): Promise<boolean> {
    return (await this.#members.get(id, COSMETIC).catch(ignoring("user_not_found")))?.isBot === false;
  }

  /** These people are about to be looked up. */
  expect(ids: string[]): Promise<void> {
    return this.#members.expect(ids);
  }

  /** Names an app whose post did not. */
  async app(app: Person, bot: string | undefined, need = COSMETIC): Promise<Person> {
    if (app.name !== app.id || !bot) return app;
    const found = await this.#bots.get(bot, need).catch(this.#shrug(bot));
    return { ...app, name: found?.name ?? app.name };
  }

  async teamOf(id: string): Promise<string | undefined> {
    return (await this.#members.get(id, COSMETIC).catch(this.#shrug(id)))?.workspaces[0];
  }

  async nameOf(id: string): Promise<string | undefined> {
    if (isUser(id)) {
      const member = await this.#members.get(id, COSMETIC).catch(ignoring("user_not_found"));
      return member && `@${member.person.name}`;
    }
    if (isGroup(id)) return this.groupName(id) === id ? undefined : `@${this.groupName(id)}`;
    // An expired answer would not do: the channel may have been made private since.
    const channel = isChannel(id) && !isDirect(id) ? await this.#channels.get(id, {}) : undefined;
    return channel?.isPublic && channel.name ? `#${channel.name}` : undefined;
  }

  /** Undefined unless Errand is in that channel. */
  async placeAt({ channel }: Address): Promise<Place | undefined> {
    const place = { platform: PLATFORM, workspace: (await this.self()).team, channel };
    if (isDirect(channel)) return { ...place, direct: true };
    const { name, isJoined } = await this.#channels.get(channel, DECISIVE);
    return isJoined ? { ...place, ...(name && { channelName: name }), direct: false } : undefined;
  }

  /** Only a thread has one: nobody else can open a DM. */
  async linkTo({ channel, thread }: Place): Promise<string | undefined> {
    return thread && (await this.#links.get(`${channel}/${thread}`, COSMETIC)).permalink;
  }

  /** Rejects if it cannot tell. */
  memberNow(id: string): Promise<Member | undefined> {
    return this.#members.get(id, { fresh: true, patient: true }).catch(ignoring("user_not_found"));
  }

  /** Replaces the `@id` and `<#id>` that `readWireText` left. */
  async fillNames({ text, mentions }: Words): Promise<Words> {
    const channelIds = [...new Set(Array.from(text.matchAll(CHANNEL_TOKEN), ([, id = ""]) => id))];
    const [people, channels] = await Promise.all([
      Promise.all(mentions.map((person, index) => (index < MAX_LOOKUPS ? this.#named(person) : person))),
      Promise.all(channelIds.slice(0, MAX_LOOKUPS).map((id) => this.#channelName(id, COSMETIC))),
    ]);
    const names = new Map(people.map(({ id, name }) => [id, name]));
    return {
      mentions: people,
      text: text
        .replace(CHANNEL_TOKEN, (_token, id: string) => `#${channels[channelIds.indexOf(id)] ?? id}`)
        .replace(/@([A-Z0-9]+)/g, (_mention, id: string) => `@${names.get(id) ?? id}`),
    };
  }

  async groupsOf(
    { id, app }: Person,
    candidates: string[],
    { fresh }: { fresh: boolean },
  ): Promise<string[]> {
    const need = { fresh, patient: true };
    const isIn = async (candidate: string): Promise<boolean> => {
      if (isGroup(candidate)) return !app && (await this.#groups.get(candidate, need)).has(id);
      if (!isWorkspace(candidate)) return false;
      if (!app) return (await this.#members.get(id, need)).workspaces.includes(candidate);
      const { team, enterprise } = await this.self();
      return candidate === team || candidate === enterprise;
    };
    const answers = await Promise.all(candidates.map(isIn));
    return candidates.filter((_candidate, index) => answers[index]);
  }

  /** Rendering cannot wait, so this answers from the latest list and renews it in the background. */
  groupName(id: string): string {
    if (Date.now() - this.#handlesAt > 10 * MINUTE_MS) void this.loadGroupNames();
    return this.#handles.get(id) ?? id;
  }

  async loadGroupNames(): Promise<void> {
    this.#handlesAt = Date.now();
    const list = await this.client.usergroups.list().catch(this.#shrug("user groups"));
    if (list) this.#handles = new Map(list.usergroups?.map(({ id, handle, name }) => [id, handle || name]));
  }

  async #named(person: Person): Promise<Person> {
    if (isUser(person.id)) return this.person(person.id);
    return person.name === person.id ? { ...person, name: this.groupName(person.id) } : person;
  }

  async #channelName(id: string, need: Need): Promise<string | undefined> {
    return (await this.#channels.get(id, need).catch(this.#shrug(id)))?.name;
  }

  async #completed(attachment: Attachment): Promise<Attachment> {
    const { id, incomplete } = attachment.source;
    if (!id || !incomplete) return attachment;
    return (await this.#files.get(id, DECISIVE).catch(this.#shrug(id))) ?? attachment;
  }

  #shrug(subject: string): (error: unknown) => undefined {
    return (error) => void this.log.warn({ subject, error: messageOf(error) }, "A Slack look-up failed");
  }
}
