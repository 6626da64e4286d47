import type { MessageEvent, Person } from "../../ports/events.js";
import type { Member } from "../../ports/tools.js";
import { duration, plural } from "../../util/wording.js";
import { memberOf, refusalNow } from "../access/look-up.js";
import {
  groupCandidates,
  isApproversChannel,
  isOperator,
  refusePerson,
  refusePlace,
} from "../access/rules.js";
import { admitAppPost } from "../alerts/listen.js";
import { checkEdit } from "../approvals/edit-form.js";
import { findCard, openCards } from "../approvals/open-cards.js";
import { routeVote } from "../approvals/routed-votes.js";
import { votableCards } from "../approvals/typed-votes.js";
import { isStop, voteIn } from "../commands/parse.js";
import { parseControlId } from "../ids.js";
import { LIMITS } from "../limits.js";
import { quote } from "../memory/quote.js";
import { sharesIn } from "../models/choice.js";
import { contextOf } from "../turn/context.js";
import { refuseRelayed } from "../turn/relayed.js";
import type { Conversation } from "./conversation.js";
import type { ReceivedEvent, ResolvedEvent, ResolvedMessage } from "./events.js";
import type { Services } from "./services.js";

const SCHEDULED =
  "They scheduled this request earlier, and it is due now. Carry it out; do not schedule it again.";
const TOO_LONG = `That message is over my limit of ${plural(LIMITS.messageCharacters, "character")}. Please send a shorter one.`;

/** Asks the platform and the counters whatever the state machine needs to know about an event. */
export async function lookUp(
  event: ReceivedEvent,
  conversation: Conversation,
  services: Services,
): Promise<ResolvedEvent> {
  const { settings, adapters } = services;
  const routed = event.type === "message" && (await routeVote(event, conversation, services));
  if (routed) return { ...event, ...routed, person: { ...event.person, groups: undefined }, voters: [] };

  const { platform } = event.address;
  const isDecision = event.type === "click" || (event.type === "message" && voteIn(event.text) !== undefined);
  const cards = isDecision ? openCards(conversation.turns).map(({ interaction }) => interaction) : [];
  const votes = cards.flatMap((card) => card.votes);
  // A card may name a group that this replica's settings do not.
  const printed = cards.flatMap(({ policies = [] }) => policies.flatMap(({ approvers }) => approvers));
  const candidates = [...new Set([...groupCandidates(settings), ...printed])];
  const withGroups = (person: Person): Promise<Member> =>
    memberOf(person, { platform, candidates, fresh: isDecision }, services);
  const memberships = Promise.all([withGroups(event.person), Promise.all(votes.map(withGroups))]);
  const adapter = adapters.get(platform);

  if (event.type === "message") {
    if (event.alert) return { ...event, person: { ...event.person, groups: [] }, voters: [] };
    const described = { ...event, ...(await adapter?.describe(event)) };
    // A schedule's text is not in the platform's markup, and must run as it was approved.
    const message = event.scheduled ? { ...described, text: event.text, brief: SCHEDULED } : described;
    const [{ groups }, voters] = await memberships;
    const resolved = { ...message, person: { ...message.person, groups }, voters };
    return event.person.app ? admitAppPost(resolved, services) : admit(resolved, conversation, services);
  }
  const identity = (await adapter?.identify?.(event.person)) ?? event.person;
  const [{ groups }, voters] = await memberships;
  const person = { ...identity, groups };
  const refusal = refusePerson(settings, person);
  const resolved = { person, voters, refusal, refusalCode: refusal ? ("no_access" as const) : undefined };
  if (event.type === "stop") return { ...event, ...resolved };
  const target = parseControlId(event.controlId);
  const card = findCard(conversation.turns, target?.interactionId);
  const isEdit = card && target?.action === "edit" && !refusal;
  const edited = isEdit ? await checkEdit(card, event, conversation, services.tools) : undefined;
  return { ...event, ...resolved, edited, requestRefusal: card && (await refusalNow(card.turn, services)) };
}

async function admit(
  message: ResolvedMessage,
  conversation: Conversation,
  services: Services,
): Promise<ResolvedMessage> {
  const { settings } = services;
  const { person, place, text, addressed, tooLong, scheduled } = message;
  const mayBeForErrand = !scheduled && (addressed || conversation.listeningTo.includes(person.id));
  // However much someone has said, they can still stop it or decide on it.
  const isVote = voteIn(text) !== undefined && votableCards(conversation.turns).length > 0;
  const isCounted = mayBeForErrand && !isStop(text) && !isVote && !isOperator(person);
  const barred = refusePerson(settings, person) ?? refusePlace(settings, person, place);
  if (barred) return { ...message, refusal: barred, refusalCode: "no_access" };
  if (tooLong) return { ...message, refusal: TOO_LONG };
  const relayed =
    message.via !== undefined && (mayBeForErrand || isVote) && (await refuseRelayed(message, services));
  if (relayed) return { ...message, refusal: relayed };
  const overLimit = isCounted && (await countMessage(message, services));
  if (overLimit) return { ...message, refusal: overLimit, refusalCode: "too_many_messages" };

  // Outside a thread, what came earlier is the one message that this replies to, which differs each time.
  const isOutsideThreads = place.thread === undefined && place.parentChannel === undefined && !place.direct;
  if (addressed && message.hasEarlier && (!conversation.joined || isOutsideThreads)) {
    return { ...message, earlier: await readEarlier(message, services) };
  }
  // The thread may be under a card, which has changed since it was last read.
  const mayBeUnderCard =
    mayBeForErrand && message.hasEarlier && isApproversChannel(settings, message.address);
  return mayBeUnderCard ? { ...message, earlier: await readEarlier(message, services, 1) } : message;
}

/** Counts a message, and says why it is refused if it is one too many. */
async function countMessage(
  { place, person }: MessageEvent,
  { store, settings }: Pick<Services, "store" | "settings">,
): Promise<string | undefined> {
  const { messagesPerMinute } = settings.budgets;
  const { total, resetInMs } = await store.count(`messages:${place.platform}:${person.id}`, 1, 60_000);
  if (total <= messagesPerMinute) return undefined;
  const limit = `${messagesPerMinute} messages a minute (\`budgets.messagesPerMinute\`)`;
  return `You're over the limit of ${limit}. Send that again in ${duration(resetInMs)}.`;
}

async function readEarlier(
  message: MessageEvent,
  { settings, adapters, log }: Pick<Services, "settings" | "adapters" | "log">,
  most?: number,
): Promise<ResolvedMessage["earlier"]> {
  try {
    const remarks = (await adapters.get(message.place.platform)?.readThread(message)) ?? [];
    return contextOf(remarks.slice(0, most), sharesIn(settings, message.place).earlierThread);
  } catch (error) {
    log.warn({ err: error }, "could not read the thread");
    const text = quote("note", "This thread has earlier messages, but they could not be read.");
    return { text, exposure: [], files: [], pictures: [] };
  }
}
