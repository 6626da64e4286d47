import type { WebClient } from "@slack/web-api";
import PQueue from "p-queue";
import type { FoundPerson } from "../../ports/adapter.js";
import type { Person, Place } from "../../ports/events.js";
import { MINUTE_MS } from "../../util/time.js";
import { bareTarget, type Channels } from "./channels.js";
import { ignoring } from "./client.js";
import type { Identity } from "./identity.js";
import { Lookup } from "./lookup.js";
import { allMembers, type Member } from "./members.js";

const FILLERS = new Set(["the", "our", "my", "of", "in", "from", "current", "team", "group"]);

interface Group {
  names: string[];
  members: Set<string>;
}

interface Candidate {
  member: Member;
  groups: Group[];
}

/** Finds people by what colleagues call them. */
export class People {
  readonly #roster = new Lookup(new PQueue(), {
    ttlMs: 10 * MINUTE_MS,
    one: async () => {
      const members: Member[] = [];
      for await (const [, member] of allMembers(this.client, this.self))
        if (member.isActive) members.push(member);
      return members;
    },
  });
  // Briefly, since who is on call changes.
  readonly #groups = new Lookup<Group[]>(new PQueue(), {
    ttlMs: MINUTE_MS,
    one: async () => {
      const list = await this.client.usergroups
        .list({ include_users: true })
        .catch(ignoring("missing_scope", "plan_upgrade_required"));
      return (list?.usergroups ?? []).map(({ handle, name, users }) => ({
        names: [handle, name].flatMap((each) => each || []),
        members: new Set(users),
      }));
    },
  });

  constructor(
    private readonly client: WebClient,
    private readonly channels: Channels,
    private readonly self: () => Promise<Identity>,
  ) {}

  async find(words: string, requester: Person, from: Place): Promise<FoundPerson[]> {
    // As in Slack itself, a guest sees no user groups, and only the people around them.
    const [roster, groups, around] = await Promise.all([
      this.#roster.get("all", { orExpired: true, patient: true }),
      requester.guest ? [] : this.#groups.get("all", { patient: true }),
      requester.guest ? this.#around(requester, from) : undefined,
    ]);
    const candidates = roster
      .filter(({ person }) => around?.has(person.id) ?? true)
      .map((member) => ({ member, groups: groups.filter(({ members }) => members.has(member.person.id)) }));
    const wanted = wordsOf(bareTarget(words)).filter((word) => !FILLERS.has(word));
    return bestOf(candidates, wanted).map((candidate) => ({
      person: candidate.member.person,
      about: aboutOf(candidate, wanted),
    }));
  }

  async #around({ id }: Person, { channel, direct }: Place): Promise<Set<string>> {
    const ids = new Set([id]);
    if (!direct) for await (const member of this.channels.membersOf(channel)) ids.add(member);
    return ids;
  }
}

/** A looser rule counts only where the stricter ones find nobody, so "Ana" does not bring up Anatole. */
function bestOf(candidates: Candidate[], wanted: string[]): Candidate[] {
  if (wanted.length === 0) return [];
  const described = candidates.map((candidate) => {
    const { person, names, title = "" } = candidate.member;
    const groupNames = candidate.groups.flatMap((group) => group.names);
    const nameTerms = [person.id, ...names].flatMap(termsOf);
    return {
      candidate,
      groupNames,
      nameTerms,
      terms: [...nameTerms, ...[title, ...groupNames].flatMap(termsOf)],
    };
  });
  const rules: ((each: (typeof described)[number]) => boolean)[] = [
    ({ terms }) => covers(terms, wanted),
    ({ terms }) => wanted.every((word) => terms.some((term) => term.startsWith(word))),
    // "The on-call lead", where there is only a group @oncall.
    ({ groupNames }) => groupNames.some((name) => covers(termsOf(wanted.join(" ")), wordsOf(name))),
  ];
  const found = rules.reduce<typeof described>(
    (best, fits) => (best.length > 0 ? best : described.filter(fits)),
    [],
  );
  return found
    .sort((a, b) => Number(covers(b.nameTerms, wanted)) - Number(covers(a.nameTerms, wanted)))
    .map(({ candidate }) => candidate);
}

function aboutOf(
  { member: { person, fullName, title }, groups }: Candidate,
  wanted: string[],
): string | undefined {
  const asked = termsOf(wanted.join(" "));
  const fitting = groups.filter(({ names }) => names.flatMap(termsOf).some((term) => covers(asked, [term])));
  const parts = [
    fullName !== person.name && fullName,
    title,
    person.guest && "guest",
    ...fitting.map(({ names }) => `in @${names[0]}`),
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}

/** Whether each word is among the terms, in the singular or the plural, alone or joined to a neighbour. */
function covers(terms: string[], words: string[]): boolean {
  const has = (word: string): boolean =>
    terms.some((term) => term === word || term === `${word}s` || `${term}s` === word);
  const isIn = (word: string, index: number): boolean =>
    has(word) || has(word + (words[index + 1] ?? "")) || has((words[index - 1] ?? "") + word);
  return words.length > 0 && words.every(isIn);
}

/** Its words, and each pair of them joined, since "on-call" is also written "oncall". */
function termsOf(text: string): string[] {
  const words = wordsOf(text);
  return [...words, ...words.slice(1).map((word, index) => words[index] + word)];
}

function wordsOf(text: string): string[] {
  const folded = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return folded.match(/[\p{L}\p{N}]+/gu) ?? [];
}
