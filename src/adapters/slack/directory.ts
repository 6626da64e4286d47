import type { UsersInfoResponse, WebClient } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { DeliveryError } from "../../agent/ports/adapter.js";
import { messageOf } from "../../agent/ports/errors.js";
import type { MessageEvent, Person } from "../../agent/ports/events.js";
import type { Log } from "../../agent/ports/log.js";
import { ignoring } from "./client.js";
import type { Identity } from "./identity.js";
import { isGroup, isUser, isWorkspace } from "./ids.js";

const MINUTE_MS = 60_000;
/** Of people, and of channels, in one text. Any more keep their ids. */
const MAX_LOOKUPS = 20;
const CHANNEL_TOKEN = /<#([CG][A-Z0-9]+)>/g;

interface Member {
  person: Person;
  workspaces: string[];
}

interface Words {
  text: string;
  mentions: Person[];
}

/** People, channels and user groups, looked up on demand and cached. */
export class Directory {
  readonly #members = cache(10_000, 10 * MINUTE_MS, async (user) =>
    memberOf(user, await this.client.users.info({ user }), await this.self()),
  );
  readonly #channels = cache(10_000, 10 * MINUTE_MS, async (channel) => {
    // A group DM has no name worth a scope of its own.
    const info = await this.client.conversations
      .info({ channel })
      .catch(ignoring("missing_scope", "channel_not_found"));
    return { name: info?.channel?.name };
  });
  readonly #groups = cache(1000, MINUTE_MS, async (usergroup) => {
    const list = await this.client.usergroups.users.list({ usergroup }).catch(ignoring("no_such_subteam"));
    return new Set(list?.users);
  });
  #handles = new Map<string | undefined, string | undefined>();
  #handlesAt = 0;

  constructor(
    private readonly client: WebClient,
    private readonly self: () => Promise<Identity>,
    private readonly log: Log,
  ) {}

  async describe(message: MessageEvent): Promise<MessageEvent> {
    const { place } = message;
    const [person, words, channelName] = await Promise.all([
      this.person(message.person.id),
      this.fillNames(message),
      place.direct ? undefined : this.#channelName(place.channel),
    ]);
    return { ...message, ...words, person, place: channelName ? { ...place, channelName } : place };
  }

  async person(id: string): Promise<Person> {
    const member = await this.#members.forceFetch(id).catch(this.#shrug(id));
    return member?.person ?? { id, name: id, guest: true };
  }

  /** Replaces the `@id` and `<#id>` that `readWireText` left. */
  async fillNames({ text, mentions }: Words): Promise<Words> {
    const channelIds = [...new Set(Array.from(text.matchAll(CHANNEL_TOKEN), ([, id = ""]) => id))];
    const [people, channels] = await Promise.all([
      Promise.all(mentions.map((person, index) => (index < MAX_LOOKUPS ? this.#named(person) : person))),
      Promise.all(channelIds.slice(0, MAX_LOOKUPS).map((id) => this.#channelName(id))),
    ]);
    const names = new Map(people.map(({ id, name }) => [id, name]));
    return {
      mentions: people,
      text: text
        .replace(CHANNEL_TOKEN, (_token, id: string) => `#${channels[channelIds.indexOf(id)] ?? id}`)
        .replace(/@([A-Z0-9]+)/g, (_mention, id: string) => `@${names.get(id) ?? id}`),
    };
  }

  async groupsOf({ id }: Person, candidates: string[], { fresh }: { fresh: boolean }): Promise<string[]> {
    const isIn = async (candidate: string): Promise<boolean> => {
      const options = { forceRefresh: fresh };
      if (isGroup(candidate)) return (await this.#groups.forceFetch(candidate, options)).has(id);
      if (!isWorkspace(candidate)) return false;
      return (await this.#members.forceFetch(id, options)).workspaces.includes(candidate);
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

  async #channelName(id: string): Promise<string | undefined> {
    return (await this.#channels.forceFetch(id).catch(this.#shrug(id)))?.name;
  }

  #shrug(subject: string): (error: unknown) => undefined {
    return (error) => void this.log.warn({ subject, error: messageOf(error) }, "A Slack look-up failed");
  }
}

/** Callers who ask at once share one look-up, and a failure is not kept. */
function cache<Value extends object>(
  max: number,
  ttl: number,
  lookUp: (id: string) => Promise<Value>,
): LRUCache<string, Value> {
  // A dropped connection or a time-out gets a second try, as a failure costs a member their tools.
  const fetchMethod = (id: string): Promise<Value> =>
    lookUp(id).catch((error: unknown) =>
      error instanceof DeliveryError ? Promise.reject(error) : lookUp(id),
    );
  return new LRUCache({ max, ttl, fetchMethod, ignoreFetchAbort: true });
}

function memberOf(id: string, { user = {} }: UsersInfoResponse, self: Identity): Member {
  const { team_id, enterprise_user: org, profile } = user;
  const workspaces = [team_id, org?.enterprise_id, ...(org?.teams ?? [])].flatMap((team) => team ?? []);
  const isColleague = workspaces.some((team) => team === self.team || team === self.enterprise);
  const person: Person = {
    id,
    name: profile?.display_name || profile?.real_name || user.name || id,
    guest: Boolean(user.is_restricted || user.is_ultra_restricted || user.is_stranger) || !isColleague,
  };
  return { person: user.tz ? { ...person, timeZone: user.tz } : person, workspaces };
}
