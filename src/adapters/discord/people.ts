import { type APIGuildMember, type APIUser, type GatewayMessageCreateDispatchData, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import type { FoundPerson } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Person, Place } from "../../ports/events.js";
import { headOf } from "../../util/text.js";
import type { Api } from "./api.js";
import type { Directory } from "./directory.js";
import { isSnowflake } from "./ids.js";
import { personOf } from "./text.js";

/** Each is looked up again. */
const MAX_WRITERS = 25;
const MAX_SEARCHES = 3;
const MAX_QUERY_LENGTH = 100;
const MAX_SERVERS = 10;
/** Only some of the words name a role of theirs. It counts if nobody fits them all. */
const PART_FIT = 1;
const SEARCH_LIMIT = "100";

type Member = Pick<APIGuildMember, "user" | "nick" | "roles">;

const wordsOf = (text: string): string[] =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
const namesOf = ({ nick, user }: Member): string[] =>
  [nick, user.global_name, user.username].flatMap((name) => name ?? []);
const beginsAny = (word: string, words: string[]): boolean => words.some((each) => each.startsWith(word));

/**
 * Without a privileged intent Discord lists no members, and finds them only by the start of a name. So a
 * role's holders, and people by a later part of their name, are looked for among those seen to write.
 */
export class People {
  private readonly writers = new LRUCache<string, Member & { serverId: string }>({ max: 10_000 });

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
  ) {}

  noteWriter({ guild_id: serverId, author, member }: GatewayMessageCreateDispatchData): void {
    if (!serverId || !member || author.bot) return;
    this.writers.set(`${serverId}/${author.id}`, {
      serverId,
      user: author,
      nick: member.nick,
      roles: member.roles,
    });
  }

  async find(query: string, requester: Person, from: Place): Promise<FoundPerson[]> {
    const typed = query
      .trim()
      .replace(/^<@!?(\d+)>$/, "$1")
      .replace(/^(?:the\s+)?@?/i, "");
    if (wordsOf(typed).length === 0) return [];
    const servers = from.direct ? await this.serversOf(requester.id) : [from.workspace];
    const found = (await Promise.all(servers.map((serverId) => this.findIn(serverId, typed)))).flat();
    if (found.length === 0) this.refuseUnlistedRole(servers, wordsOf(typed));
    const hasFullFit = found.some(({ fit }) => fit > PART_FIT);
    return found
      .sort((a, b) => b.fit - a.fit)
      .filter(({ fit }) => fit > PART_FIT || !hasFullFit)
      .filter(({ person }, index) => found.findIndex((other) => other.person.id === person.id) === index)
      .map(({ person, about }) => ({ person, about }));
  }

  /** To say that nobody matches would be to say that nobody has the role. */
  private refuseUnlistedRole(servers: string[], words: string[]): void {
    const roles = servers.flatMap((serverId) => this.directory.roleIdsIn(serverId));
    const role = this.rolesNamed({ roles }, words)
      .map((id) => this.directory.role(id))
      .find((each) => each && !each.isEveryone && !each.isBots);
    if (!role) return;
    throw new RefusedError(
      "A role fits that, but Discord does not list who has it, and none of them has written lately. Ask for an @mention.",
    );
  }

  private async serversOf(personId: string): Promise<string[]> {
    return (await this.directory.groupsOf(personId, this.directory.serverIds, false)).slice(0, MAX_SERVERS);
  }

  private async findIn(serverId: string, typed: string): Promise<(FoundPerson & { fit: number })[]> {
    const words = wordsOf(typed);
    const fitOf = (member: Member): number =>
      member.user.id === typed ? PART_FIT : this.fitOf(member, words);
    const searched = isSnowflake(typed) ? [] : await this.search(serverId, typed);
    const seenIds = [...this.writers.values()]
      .filter((writer) => writer.serverId === serverId && fitOf(writer) > 0)
      .slice(0, MAX_WRITERS)
      .map(({ user }) => user.id);
    // Since they wrote, they may have left or lost the role.
    const seen = await Promise.all(
      (isSnowflake(typed) ? [typed] : seenIds).map((id) => this.directory.member(serverId, id)),
    );
    const members = new Map(
      [...searched, ...seen.flatMap((member) => member ?? [])].map((member) => [member.user.id, member]),
    );
    const fitting = [...members.values()].filter((member) => !member.user.bot && fitOf(member) > 0);

    const isByRole = fitting.some((member) => this.rolesNamed(member, words).length > 0);
    const counts = isByRole ? await this.holderCounts(serverId) : {};
    const describeRole = (id: string): string => {
      const name = this.directory.role(id)?.name;
      const known = fitting.filter(({ roles }) => roles.includes(id)).length;
      const total = counts[id];
      if (total === undefined) return `role ${name}, which others may have too`;
      return total > known
        ? `role ${name}, which ${total} members have, though Discord does not list them`
        : `role ${name}`;
    };
    return fitting.map((member) => ({
      person: personOf(member.user, member),
      about: [
        ...this.rolesNamed(member, words).map(describeRole),
        ...otherNames(member.user, member.nick),
      ].join(", "),
      fit: fitOf(member),
    }));
  }

  private async search(serverId: string, typed: string): Promise<Member[]> {
    const starts = [...new Set([typed, ...typed.split(/\s+/)])].slice(0, MAX_SEARCHES);
    const results = starts.map((start) => {
      const query = new URLSearchParams({ query: headOf(start, MAX_QUERY_LENGTH), limit: SEARCH_LIMIT });
      return this.api.call<Member[]>("get", Routes.guildMembersSearch(serverId), { query });
    });
    return (await Promise.all(results)).flat();
  }

  private holderCounts(serverId: string): Promise<Record<string, number>> {
    return this.api
      .call<Record<string, number>>("get", Routes.guildRoleMemberCounts(serverId))
      .catch(() => ({}));
  }

  /** A whole name fits best, then its whole words, then their starts, then roles. Zero is no fit. */
  private fitOf(member: Member, words: string[]): number {
    const names = namesOf(member).map(wordsOf);
    if (names.some((name) => name.join() === words.join())) return 5;
    if (words.every((word) => names.flat().includes(word))) return 4;
    if (words.every((word) => beginsAny(word, names.flat()))) return 3;
    const roles = this.rolesNamed(member, words).flatMap((id) =>
      wordsOf(this.directory.role(id)?.name ?? ""),
    );
    if (words.every((word) => beginsAny(word, [...names.flat(), ...roles]))) return 2;
    return roles.length > 0 ? PART_FIT : 0;
  }

  /** Those whose whole name is among the words, or which hold all the words. "Lead" fits "leads". */
  private rolesNamed({ roles }: Pick<Member, "roles">, words: string[]): string[] {
    return roles.filter((id) => {
      const name = wordsOf(this.directory.role(id)?.name ?? "");
      const isAmongWords =
        name.length > 0 &&
        name.every((part) => words.includes(part) || words.includes(part.replace(/s$/, "")));
      // "On-call" is also written "oncall".
      const isSameJoined = name.join("").replace(/s$/, "") === words.join("").replace(/s$/, "");
      return isAmongWords || isSameJoined || words.every((word) => beginsAny(word, name));
    });
  }
}

function otherNames({ username, global_name }: APIUser, nick: Member["nick"]): string[] {
  return [...(nick && global_name ? [global_name] : []), `username ${username}`];
}
