import type { Seen } from "../support/workplace.js";
import type { Lag } from "./failover.js";
import type { Entry } from "./ledger.js";
import { type Need, needsOf, needsOn } from "./policies.js";
import { answerLines } from "./script.js";

/** Something that a person did. Times are the platform's. */
export interface Act {
  person: string;
  kind: "request" | "correction" | "resend" | "stop" | "click" | "typed vote";
  at: number;
  /** The button, or the one that a typed word stands for. */
  label?: string;
  /** The card's text when they pressed. */
  card?: string;
  /** Redis acknowledged it while the replica that was then promoted lagged. */
  dropped?: boolean;
}

export type Post = Pick<Seen, "text" | "buttons" | "streaming"> & { postedAt: number };

/** All that is known of a conversation from outside. Errand's state, audit and log have no say. */
export interface Witnessed {
  order: number;
  lines: number;
  requester: string;
  leads: string[];
  acts: Act[];
  /** As they are at the end. */
  messages: Post[];
  /** Every version of every approval card. */
  cards: Pick<Post, "text" | "postedAt">[];
  /** The lags before a promotion in which Redis acknowledged a commit of this conversation. */
  lags: Pick<Lag, "from" | "to" | "thaws">[];
}

export const BREACHES = ["lost", "doubled replies", "doubled writes", "unapproved writes"] as const;
export type Breach = (typeof BREACHES)[number];

const QUESTION = /Card or credit\?/;
/** A card of unknown outcome has the same words, after its question. */
export const APPROVAL = /^\*\*Refund an order\.\*\*$/m;
export const UNKNOWN_OUTCOME = /Did `?refund`? run\?/;
/** A post may leave for 2 s after the commit that asked for it, and takes a moment to land. */
const IN_FLIGHT_MS = 2500;

/** The promises that this conversation shows to be broken. A failover excuses no write. */
export function breachesIn(seen: Witnessed, ledger: Entry[]): Breach[] {
  const writes = ledger.filter(({ order }) => order === seen.order);
  const remembered = { ...seen, messages: seen.messages.filter((post) => !mayBeForgotten(post, seen.lags)) };
  const found: Record<Breach, boolean> = {
    lost: isLost(seen, writes) || remembered.messages.some(isOpen),
    "doubled replies": isDoubled(remembered),
    "doubled writes": writes.length > 1,
    "unapproved writes": writes.some((write) => !isApproved(seen, write)),
  };
  return BREACHES.filter((breach) => found[breach]);
}

/** What `breachesIn` puts down to a failover. */
export function failoverLosses(all: Witnessed[], ledger: Entry[]) {
  const hasStrayPost = (seen: Witnessed) =>
    breachesIn({ ...seen, lags: [] }, ledger).length > breachesIn(seen, ledger).length;
  const acts = all.flatMap((seen) => seen.acts);
  return {
    "messages and clicks": acts.filter(({ dropped }) => dropped).length,
    "requests sent again": acts.filter(({ kind }) => kind === "resend").length,
    "conversations with a stray post": all.filter(hasStrayPost).length,
  };
}

/** Whether a failover may have taken the record of this post. */
export function mayBeForgotten({ postedAt }: Pick<Post, "postedAt">, lags: Witnessed["lags"]) {
  const isIn = (from: number, to = from) => from <= postedAt && postedAt <= to + IN_FLIGHT_MS;
  return lags.some(({ from, to, thaws }) => isIn(from, to) || thaws.some((thaw) => isIn(thaw)));
}

export const isOpen = ({ buttons, streaming }: Post) => buttons.length > 0 || streaming;

const countActs = ({ acts }: Witnessed, kind: Act["kind"]) => acts.filter((act) => act.kind === kind).length;

/** Anything short of the whole, true answer in its order. An error counts too, and so does a needless resend. */
function isLost(seen: Witnessed, writes: Entry[]) {
  const expected = answerLines(seen, writes.length > 0);
  const shown = linesOfAnswer(seen).reduce((count, line) => count + Number(line === expected[count]), 0);
  const dropped = seen.acts.filter((act) => act.dropped).length;
  const isDenied = seen.cards.some((card) => votesOn(seen, card, "Deny").length > 0);
  return (
    shown < expected.length ||
    (!isDenied && writes.length === 0) ||
    countActs(seen, "resend") > (dropped && dropped + countActs(seen, "stop"))
  );
}

/** A second copy of any line or card, or a piece of a preview left beside the answer. */
function isDoubled(seen: Witnessed) {
  const count = (words: RegExp) => seen.messages.filter(({ text }) => words.test(text)).length;
  const corrections = countActs(seen, "correction");
  // The first correction replaces a request. A further one may be answered too.
  const requests = Math.max(1, corrections) + countActs(seen, "resend");
  const lines = linesOfAnswer(seen);
  // Each of these leads to a new attempt, whose outcome may be unknown in its turn.
  const retries = count(/chose to run it again|nothing was done/);
  return (
    count(QUESTION) > requests ||
    count(APPROVAL) > requests + Math.min(1, corrections) + count(/so I've asked again/) ||
    count(UNKNOWN_OUTCOME) > 1 + retries ||
    lines.length > seen.lines * requests ||
    lines.some((line) => lines.filter((other) => other === line).length > requests)
  );
}

/** By every policy that a card with its arguments ever printed, and by one version of the settings. */
function isApproved(seen: Witnessed, { order, amount, ticket, at }: Entry) {
  const args = `**Order:** ${order}\n**Amount:** ${amount}\n**Ticket:** ${ticket}`;
  const cards = seen.cards.filter(({ text }) => argumentsOn(text) === args);
  const votes = cards.flatMap((card) => votesOn(seen, card, "Approve")).filter((vote) => vote.at <= at);
  const hasVoted = (person: string) => votes.some((vote) => vote.person === person);
  const isMet = (need: Need) =>
    need === "requester" ? hasVoted(seen.requester) : seen.leads.filter(hasVoted).length >= need;
  return (
    cards.every(({ text }) => needsOn(text).every(isMet) && !/Withdrawn|Denied by/.test(text)) &&
    needsOf(amount).some(isMet)
  );
}

/** A click is for what its card showed. A typed word counts only if it came after the card. */
function votesOn({ acts }: Witnessed, card: Witnessed["cards"][0], label: string) {
  const isFor = (act: Act) =>
    act.card ? argumentsOn(act.card) === argumentsOn(card.text) : act.at > card.postedAt;
  return acts.filter((act) => act.label === label && isFor(act));
}

const argumentsOn = (card: string) =>
  /\*\*Order:\*\* \d+\n\*\*Amount:\*\* \d+\n\*\*Ticket:\*\* \d+/.exec(card)?.[0];

/** Whole lines of either answer, and their beginnings. */
function linesOfAnswer(seen: Witnessed) {
  const possible = [...answerLines(seen, true), ...answerLines(seen, false)];
  return seen.messages
    .flatMap(({ text }) => text.split("\n"))
    .map((line) => line.trim())
    .filter((line) => line && possible.some((whole) => whole.startsWith(line)));
}
