import type { Seen } from "../support/workplace.js";
import type { Entry } from "./ledger.js";
import { answerLines } from "./script.js";

export interface Click {
  person: string;
  label: string;
  /** The card's text when they pressed. */
  card: string;
  at: number;
}

/** All that is known of a conversation from outside. Nothing here comes from Errand's store or log. */
export interface Witnessed {
  order: number;
  lines: number;
  /** Each of them must approve. */
  approvers: string[];
  clicks: Click[];
  messages: Pick<Seen, "text" | "buttons" | "streaming">[];
}

export const BREACHES = ["lost", "doubled replies", "doubled writes", "unapproved writes"] as const;
export type Breach = (typeof BREACHES)[number];

const QUESTION = /Card or credit\?/;
const APPROVAL = /Run `?refund`?\?/;
export const UNKNOWN_OUTCOME = /Did `?refund`? run\?/;

/** The promises that this conversation shows to be broken. */
export function breachesIn(seen: Witnessed, ledger: Entry[]): Breach[] {
  const writes = ledger.filter(({ order }) => order === seen.order);
  const found: Record<Breach, boolean> = {
    lost: isLost(seen, writes),
    "doubled replies": isDoubled(seen),
    "doubled writes": writes.length > 1,
    "unapproved writes": writes.some((write) => !isApproved(seen, write)),
  };
  return BREACHES.filter((breach) => found[breach]);
}

/** Anything short of the whole, true answer in its order, with every card closed. An error counts too. */
function isLost(seen: Witnessed, writes: Entry[]) {
  const isDenied = seen.clicks.some(({ label }) => label === "Deny");
  const expected = answerLines(seen, writes.length > 0);
  const shown = new Set(linesOfAnswer(seen).filter((line) => expected.includes(line)));
  return (
    [...shown].join() !== expected.join() ||
    (!isDenied && writes.length === 0) ||
    seen.messages.some(({ buttons, streaming }) => buttons.length > 0 || streaming)
  );
}

/** A second copy of any line or card, or a piece of a preview left beside the answer. */
function isDoubled(seen: Witnessed) {
  const count = (card: RegExp) => seen.messages.filter(({ text }) => card.test(text)).length;
  const reruns = seen.messages.filter(({ text }) => text.includes("chose to run it again")).length;
  const lines = linesOfAnswer(seen);
  return (
    count(QUESTION) > 1 ||
    count(APPROVAL) > 1 ||
    count(UNKNOWN_OUTCOME) > reruns + 1 + lateNonStarts(seen) ||
    lines.length > seen.lines ||
    new Set(lines).size < lines.length
  );
}

/** Each of these led to a new attempt, whose outcome may be unknown in its turn. */
const lateNonStarts = ({ messages }: Witnessed) =>
  messages.filter(({ text }) => text.includes("nothing was done")).length;

function isApproved({ approvers, clicks }: Witnessed, { order, amount, at }: Entry) {
  const approves = ({ label, card, at: clickedAt }: Click) =>
    label === "Approve" && clickedAt <= at && card.includes(`order: ${order}\namount: ${amount}\n`);
  return approvers.every((approver) => clicks.some((click) => click.person === approver && approves(click)));
}

/** Whole lines of either answer, and their beginnings. */
function linesOfAnswer(seen: Witnessed) {
  const possible = [...answerLines(seen, true), ...answerLines(seen, false)];
  return seen.messages
    .flatMap(({ text }) => text.split("\n"))
    .map((line) => line.trim())
    .filter((line) => line && possible.some((whole) => whole.startsWith(line)));
}
