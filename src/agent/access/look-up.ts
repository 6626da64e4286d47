import type { Person } from "../../ports/events.js";
import type { Member } from "../../ports/tools.js";
import type { Services } from "../runtime/services.js";
import type { Turn } from "../turn/state.js";
import { accessCandidates, refusePerson, refusePlace } from "./rules.js";

/** The person, with those of the candidates that they are in. */
export async function memberOf(
  person: Person,
  { platform, candidates, fresh }: { platform: string; candidates: string[]; fresh: boolean },
  { adapters, log }: Pick<Services, "adapters" | "log">,
): Promise<Member> {
  if (candidates.length === 0 || person.app) return { ...person, groups: [] };
  try {
    return { ...person, groups: await adapters.get(platform)?.groupsOf(person, candidates, { fresh }) };
  } catch (error) {
    log.warn({ person: person.id, err: error }, "group look-up failed");
    return { ...person, groups: undefined };
  }
}

/** Why a request would be refused if it were made now. It may have waited for days since it was let in. */
export async function refusalNow(
  { requester, place, address }: Pick<Turn, "requester" | "place" | "address">,
  services: Pick<Services, "settings" | "adapters" | "log">,
): Promise<string | undefined> {
  const { settings } = services;
  const lookUp = { platform: address.platform, candidates: accessCandidates(settings), fresh: true };
  const person = await memberOf(requester, lookUp, services);
  return (person.app ? undefined : refusePerson(settings, person)) ?? refusePlace(settings, person, place);
}
