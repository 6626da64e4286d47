import {
  type Intent,
  intentKey,
  type Ledger,
  type Press,
  type ReadCard,
  type Run,
  requestKey,
} from "./ledger.js";
import { grantIn } from "./people.js";
import { GRANT_MS, type Need, type Rule, ruleFor } from "./rules.js";

/** Entries are stamped a little before or after Errand looks at its clock. */
export const SLACK_MS = 10 * 60_000;

const SIGNS = /^(Approve|Allow|Run again)/;

/** One version of a card, with the presses on it that could count. */
export interface Signed {
  card: ReadCard;
  votes: Press[];
  /** The press before which the quorum that it printed cannot have been met. */
  deciding: Press;
}

/** Whoever typed this amount, and whoever typed the one that they changed. */
function editorsOf(ledger: Ledger, intent: Intent): string[] {
  const edit = ledger.presses.find(
    ({ amount, card }) => amount === intent.args.amount && requestKey(card) === requestKey(intent),
  );
  return edit ? [edit.person, ...editorsOf(ledger, edit.card)] : [];
}

/** The vote that completes the quorum, if any does. */
export function quorumIn(ledger: Ledger, intent: Intent, votes: Press[], { approvers, quorum }: Need) {
  const barred = [intent.requester, ...editorsOf(ledger, intent)];
  const counts = (person: string) =>
    approvers.length > 0
      ? approvers.includes(person) && !barred.includes(person)
      : person === intent.requester;
  return votes
    .filter(
      ({ person }, index) => counts(person) && votes.findIndex((vote) => vote.person === person) === index,
    )
    .at(quorum - 1);
}

/** The cards whose printed quorum had pressed such a button by then. */
export function signedCards(ledger: Ledger, before: number, labels = SIGNS): Signed[] {
  const presses = ledger.presses.filter(({ at, label }) => at < before && labels.test(label));
  return [...new Set(presses.map(({ card }) => card.id))].flatMap((id) => {
    const votes = presses.filter(({ card }) => card.id === id);
    const [{ card }] = votes;
    const deciding = quorumIn(ledger, card, votes, card);
    return deciding ? [{ card, votes, deciding }] : [];
  });
}

/** Those that showed these very arguments, and do not end by saying that they were void. */
export function signaturesFor(ledger: Ledger, run: Run) {
  return signedCards(ledger, run.at).filter(({ card }) => {
    const ending = ledger.endingOf(card);
    const stands =
      /Approved by|chose to run it again/.test(ending) && !/Not run:|Withdrawn|Replaced by/.test(ending);
    return intentKey(card) === intentKey(run) && stands;
  });
}

export const isRetry = ({ card }: Signed) => card.labels.includes("Run again");

/** The shop said again, after the last signature, what the card had shown. */
export function previewHeld(signed: Signed, { tool, preview }: Run) {
  const { card, deciding } = signed;
  // A call that needed no card has none when it is asked about.
  if (card.preview === undefined) return tool !== "refund" || isRetry(signed);
  return card.preview === preview?.text && preview.at > deciding.at;
}

/** Those who signed a call's first try still count when it is run again on the same preview. */
export function meets(ledger: Ledger, run: Run, signed: Signed, rule: Rule) {
  const cards = isRetry(signed)
    ? signaturesFor(ledger, run).filter(({ card }) => card.preview === signed.card.preview)
    : [signed];
  const votes = cards.flatMap((each) => each.votes);
  return quorumIn(ledger, run, votes, rule) !== undefined;
}

/** When it was first asked for, in just this form. */
export function askedAt(ledger: Ledger, run: Run) {
  if (run.tool !== "cancel_refund")
    return ledger.requests.find((asked) => intentKey(asked) === intentKey(run))?.at;
  const refund = ledger.runs[run.args.ticket - 1];
  const isIt = ({ person, label, card }: Press) =>
    person === run.requester && label === "Undo" && intentKey(card) === intentKey(refund);
  return refund?.args.amount === run.args.amount ? ledger.presses.find(isIt)?.at : undefined;
}

/** For this tool, requester, thread and rule; not run out, and not known to be revoked when it was asked for. */
export function isGranted(ledger: Ledger, run: Run) {
  const rule = ruleFor(run.tool, run.args.amount);
  return signedCards(ledger, run.at, /^Allow/).some(({ card, votes, deciding }) => {
    const id = grantIn(ledger.endingOf(card));
    const { thread } = ledger.requests.find((asked) => requestKey(asked) === requestKey(card)) ?? {};
    const revokedAt = ledger.revocations.get(id ?? "") ?? Number.POSITIVE_INFINITY;
    return (
      id !== undefined &&
      rule !== undefined &&
      rule === ruleFor(card.tool, card.args.amount) &&
      quorumIn(ledger, card, votes, rule) !== undefined &&
      card.requester === run.requester &&
      thread === run.thread &&
      run.clock < deciding.clock + GRANT_MS + SLACK_MS &&
      (askedAt(ledger, run) ?? run.at) < revokedAt
    );
  });
}
