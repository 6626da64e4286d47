import type { Place } from "../../ports/events.js";
import type { Reason } from "../../ports/observer.js";
import type { Settings } from "../../ports/settings.js";
import type { Member } from "../../ports/tools.js";
import { CHANNEL_UNKNOWN, LOOK_UP_FAILED, refusePerson, refusePlace } from "../access/rules.js";
import type { DomainEvent } from "./change.js";
import type { ResolvedEvent } from "./events.js";

// Why someone got no answer, for the operator. It is stored unsealed, so it holds only Errand's own words.

type EventOf<Type> = Extract<DomainEvent, { type: Type }>;

/** By code, where the person was told nothing, or something that may quote them. */
const WORDS: Record<string, string> = {
  stopped: "It was stopped.",
  deleted: "Its message was deleted.",
  resolved: "Its alert was resolved.",
  withdrawn: "Its card was withdrawn.",
  expired: "Its card expired undecided.",
  not_an_approver: "They may not decide that card.",
  interaction_closed: "That card had closed or changed.",
  already_counted: "Their approval was already counted.",
  invalid_edit: "The edit was invalid, or changed nothing.",
  too_many_turns: "The conversation was at its limit of open requests.",
  too_many_messages: "The conversation was at its limit of unread messages.",
  crashed: "Errand failed on it. The log has the details.",
  refused: "There was nothing that it could act on.",
  interrupted: "A worker crashed, or was taken over.",
};

const LOOK_UP: Reason = {
  cause: "look_up_failed",
  reason: "The platform did not answer a look-up that `access` depends on. The log says why.",
};

const isLookUp = (text = ""): boolean => text.endsWith(LOOK_UP_FAILED) || text.endsWith(CHANNEL_UNKNOWN);

export function whyEnded({ state, code = "", notice }: EventOf<"turn">): Reason {
  if (isLookUp(notice) && state === "failed") return LOOK_UP;
  if (code === "no_access") {
    return { cause: "revoked", reason: "They or this channel lost access while the request was open." };
  }
  // Only a failure's notice is sure to quote no result.
  return { reason: state === "failed" ? notice : WORDS[code] };
}

export function whyRefused(
  { event, code, markdown }: Omit<EventOf<"refused">, "type">,
  settings: Settings,
): Reason {
  if (isLookUp(markdown)) return LOOK_UP;
  if (code === "no_access") return whyBarred(event, settings);
  return { reason: markdown === event.refusal ? markdown : WORDS[code] };
}

export function whyTroubled(event: EventOf<"trouble">): Reason {
  if (event.code === "interrupted") return { reason: WORDS.interrupted };
  const { message, code, reason = "Errand kept failing on it." } = event;
  const what = `${message.status === "changed" ? "A change to a" : "A"} ${nounFor(message.content?.kind)}`;
  if (code === "delivery_delayed") return { reason: `${what} could not be posted yet. Errand keeps trying.` };
  // The lines after the first may quote the message.
  return { reason: `${what} was not delivered. ${reason.split("\n")[0]}` };
}

function nounFor(kind = "text"): string {
  return { text: "reply", approval: "card", question: "question", file: "file" }[kind] ?? "notice";
}

function whyBarred(event: ResolvedEvent, settings: Settings): Reason {
  const { person } = event;
  const blockOnly = { ...settings, access: { ...settings.access, allow: {} } };
  const isPerson = refusePerson(settings, person) !== undefined;
  const bars = (member: Member, place: Place | undefined): string | undefined =>
    isPerson ? refusePerson(blockOnly, member) : place && refusePlace(blockOnly, member, place);
  const who = isPerson ? "They, or a group of theirs, are" : "This channel or its server is";
  if (bars(person, event.type === "click" ? undefined : event.place)) {
    return { cause: "blocked", reason: `${who} blocked by \`access.block\`.` };
  }
  const subject = isPerson ? "They are" : who;
  return { cause: "not_allowed", reason: `${subject} not on the list in \`access.allow\`.` };
}
