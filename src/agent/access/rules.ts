import { type Address, OPERATOR_ID, type Place } from "../../ports/events.js";
import type { ChannelSettings, Policy, Settings } from "../../ports/settings.js";
import type { Member, Scope } from "../../ports/tools.js";
import { matchesGlob } from "../../util/globs.js";
import { channelKeys, channelSettings, mayBeNamed } from "./channels.js";

export const LOOK_UP_FAILED = "I couldn't check who is in which group just now. Please try again.";
export const CHANNEL_UNKNOWN = "I couldn't look this channel up just now. Please try again.";
const NOT_ALLOWED = "You don't have access to me. An admin can change that under `access` in `errand.yaml`.";

export const isOperator = (person: Pick<Member, "id">): boolean => person.id === OPERATOR_ID;

/** Another platform than this reserves that id. */
export function isForeign({ platforms }: Settings, personId: string, platform: string): boolean {
  return [...platforms.values()].some(({ name, reserves }) => name !== platform && reserves?.(personId));
}

export function isAmong(person: Member, ids: string[]): boolean {
  return ids.includes(person.id) || (person.groups ?? []).some((group) => ids.includes(group));
}

export function isAdmin(settings: Settings, person: Member): boolean {
  return isOperator(person) || isAmong(person, settings.admins);
}

/** With no admins set, everyone but guests may do what admins do to memory and the audit log. */
export function mayManage(settings: Settings, person: Member): boolean {
  return isAdmin(settings, person) || (settings.admins.length === 0 && !person.guest);
}

export function mayReset(settings: Settings, person: Member, place: Place): boolean {
  const isWholeChannel = !place.direct && place.thread === undefined;
  return !isWholeChannel || mayManage(settings, person);
}

export function mayUseTools({ access }: Settings, person: Member): boolean {
  return !person.guest || access.guestTools;
}

export function isAllowedIn(settings: Settings, place: Place, tool: string): boolean {
  return channelAllows(
    settings,
    place,
    ({ tools }) => tools?.some((glob) => matchesGlob(glob, tool)) ?? true,
  );
}

export function maySaveFacts(settings: Settings, { requester, place }: Scope): boolean {
  return channelAllows(
    settings,
    place,
    ({ facts = "everyone" }) =>
      facts === "everyone" || (facts === "admins" && mayManage(settings, requester)),
  );
}

function channelAllows(settings: Settings, place: Place, allows: (own: ChannelSettings) => boolean): boolean {
  // If the channel's name could not be looked up, any settings under a name may be the ones that bind.
  const barred = [...settings.channels].filter(([, own]) => !allows(own)).map(([key]) => key);
  return (
    barred.length === 0 || (!mayBeNamed(settings, place, barred) && allows(channelSettings(settings, place)))
  );
}

export function configuredPolicies({ tools }: Settings): Policy[] {
  const rules = [...tools.values()].flatMap((tool) => tool.approval ?? []);
  return rules.map(({ policy }) => policy).filter((policy) => policy !== "never");
}

/** The ids in the lists of who has access. */
export function accessCandidates({ access }: Settings): string[] {
  return [access.allow, access.block].flatMap(({ people = [], servers = [] }) => [...people, ...servers]);
}

/** Every id in the settings that may be a group, role or server to look a person up in. */
export function groupCandidates(settings: Settings): string[] {
  const approvers = configuredPolicies(settings).flatMap((policy) => policy.approvers);
  return [...new Set([...settings.admins, ...approvers, ...accessCandidates(settings)])];
}

/** Why this person may not use Errand, if so. What cannot be checked is refused. */
export function refusePerson({ access }: Settings, person: Member): string | undefined {
  if (isOperator(person)) return undefined;
  if (isAmong(person, access.block.people)) return NOT_ALLOWED;
  const allowed = !access.allow.people || isAmong(person, access.allow.people);
  if (!person.groups && (!allowed || access.block.people.length > 0)) return LOOK_UP_FAILED;
  return allowed ? undefined : NOT_ALLOWED;
}

export function refusePlace(settings: Settings, person: Member, place: Place): string | undefined {
  if (isOperator(person)) return undefined;
  const { allow, block } = settings.access;

  // A DM may be in no server, and then the servers that the person belongs to decide.
  const servers = place.workspace ? [place.workspace] : person.groups;
  if (!servers && (allow.servers || block.servers.length > 0)) return LOOK_UP_FAILED;
  const { hasNoServers } = settings.platforms.get(place.platform) ?? {};
  if (!hasNoServers && !passes(servers ?? [], allow.servers, block.servers)) return NOT_ALLOWED;

  if (mayBeNamed(settings, place, block.channels)) return CHANNEL_UNKNOWN;
  if (passes(channelKeys(settings, place), allow.channels, block.channels)) return undefined;
  return "I'm not switched on here. An admin can change that under `access` in `errand.yaml`.";
}

function passes(keys: string[], allowed: string[] | undefined, blocked: string[]): boolean {
  const listedIn = (list: string[]): boolean => keys.some((key) => list.includes(key));
  return !listedIn(blocked) && (!allowed || listedIn(allowed));
}

export function isApproversChannel(settings: Settings, address: Address): boolean {
  return configuredPolicies(settings).some(({ channels }) =>
    channels.some(({ channel }) => channel === address.channel),
  );
}
