import { type CardDetails, detailsOf, findWaitingCards, type WaitingCard } from "../../agent/index.js";
import type { Place } from "../../ports/events.js";
import type { Store } from "../../ports/store.js";
import { isCalled } from "../../util/names.js";
import { WEB_PREFIX } from "../platform.js";
import type { Directory } from "./directory.js";
import type { Named } from "./indexes.js";
import { iso, showPlace } from "./places.js";

/** Unknown outcomes first, and then the oldest. */
const cursorOf = ({ outcomeUnknown, openedAt, id }: WaitingCard): string =>
  `${outcomeUnknown ? 0 : 1}-${String(openedAt).padStart(15, "0")}-${id}`;

interface ApprovalQuery {
  /** A part of the tool's name, or of the card's `brief`. */
  call?: string;
  user?: string;
  limit: number;
  after?: string;
}

export async function waitingApprovals(
  store: Pick<Store, "waitingCards" | "load">,
  directory: Directory,
  { call = "", user, limit, after = "" }: ApprovalQuery,
) {
  const passes = ({ tool, brief, requesterId, requester }: WaitingCard): boolean =>
    [tool, brief].some((text) => text?.toLowerCase().includes(call.toLowerCase())) &&
    (!user || isCalled(user, requester ?? { id: requesterId }, "part"));
  const cards = await findWaitingCards(store, passes, Number.POSITIVE_INFINITY);
  const rest = cards
    .map((card) => ({ card, cursor: cursorOf(card) }))
    .filter(({ cursor }) => cursor > after)
    .sort((a, b) => (a.cursor < b.cursor ? -1 : 1));
  const approvals = rest.slice(0, limit).map(async ({ card }) => {
    // As for a sealed conversation whose key is gone. The index still says that it waits.
    const details = await detailsOf(store, card).catch(() => undefined);
    return show(card, details, directory);
  });
  return {
    approvals: await Promise.all(approvals),
    total: cards.length,
    next: rest.length > limit ? rest[limit - 1]?.cursor : undefined,
  };
}

async function show(card: WaitingCard, details: CardDetails | undefined, directory: Directory) {
  const { address, policy } = card;
  const asked = details?.place;
  const isElsewhere = address.channel !== asked?.channel;
  const [shownIn, url, needs] = await Promise.all([
    isElsewhere && !card.inDm ? directory.placeAt(address) : asked,
    asked && directory.linkTo(asked),
    details && needsOf(details, { ...details.place, platform: address.platform }, directory),
  ]);
  const channelName = isElsewhere && card.inDm ? undefined : shownIn?.channelName;
  return {
    interaction: card.id,
    conversation: card.conversationId,
    tool: card.tool,
    brief: card.brief,
    title: details?.title,
    arguments: details?.arguments,
    reasons: card.reasons,
    outcomeUnknown: details?.outcomeUnknown ?? card.outcomeUnknown ?? false,
    requester: card.requesterId,
    requesterName: (details ?? card).requester?.name,
    place: showPlace({ ...address, direct: card.inDm, channelName }, isElsewhere ? undefined : url),
    askedIn: asked && showPlace(asked, url),
    routed: card.routed,
    openedAt: iso(card.openedAt),
    expiresAt: iso(card.expiresAt),
    quorum: policy.quorum,
    approvers: policy.approvers,
    votes: card.voterIds,
    signers: details?.signers ?? [],
    needs: needs ?? [],
  };
}

function needsOf({ lacks, requester }: CardDetails, from: Place, directory: Directory) {
  // One policy may name people on several platforms, and a card can be signed only on its own.
  const isHere = (id: string): boolean =>
    id === requester.id || (directory.platformOf(id) ?? from.platform) === from.platform;
  const withName = async (id: string): Promise<Named> => {
    if (id === requester.id) return requester;
    if (id.startsWith(WEB_PREFIX)) return { id, name: id.slice(WEB_PREFIX.length) };
    return { id, name: (await directory.nameOf(id, from)) ?? id };
  };
  return Promise.all(
    lacks.map(async (lack) => ({
      ...lack,
      from: lack.from === "anyone" ? lack.from : await Promise.all(lack.from.filter(isHere).map(withName)),
    })),
  );
}
