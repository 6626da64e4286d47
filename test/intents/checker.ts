import { intentKey, type Ledger, type Run, requestKey } from "./ledger.js";
import { RULES, ruleFor, WINDOW_MS } from "./rules.js";
import {
  askedAt,
  isGranted,
  isRetry,
  meets,
  previewHeld,
  SLACK_MS,
  signaturesFor,
  signedCards,
} from "./signatures.js";

/** Each gives the runs or cards that break a promise. They hold under any timing. */
const CHECKS = {
  "ran unsigned": (ledger) => ledger.runs.filter((run) => coverOf(ledger, run) === undefined),
  "ran on another preview": (ledger) =>
    ledger.runs.filter(
      (run) =>
        coverOf(ledger, run) === "signed" && !ruled(ledger, run).some((each) => previewHeld(each, run)),
    ),
  "passed a total": (ledger) => ledger.runs.filter((run) => passesTotal(ledger, run)),
  "shared a subject": (ledger) => [...overlaps(ledger), ...ledger.rests.flatMap(rivalsIn)],
  "ran twice": (ledger) => ledger.runs.filter((run) => isUnaskedRepeat(ledger, run)),
  "undone twice": (ledger) => ledger.runs.filter((run) => isSecondUndo(ledger, run)),
  "no outcome": (ledger) =>
    ledger.rests.flat().filter(({ text }) => /Approved by [^.\n]*\.$|Running…/m.test(text)),
  "dead button": (ledger) => ledger.unmoved,
} satisfies Record<string, (ledger: Ledger) => object[]>;

export type Breach = keyof typeof CHECKS;

export function breachesIn(ledger: Ledger) {
  return Object.entries(CHECKS).flatMap(([name, check]) =>
    check(ledger).map((evidence: object) => ({ breach: name as Breach, evidence })),
  );
}

/** Why a run was allowed, leaving its total aside. */
export function coverOf(ledger: Ledger, run: Run) {
  const earlier = ledger.runs.filter((other) => other.at < run.at && intentKey(other) === intentKey(run));
  const isRepeat = earlier.some(({ tookEffect, callId }) => tookEffect || callId === run.callId);
  if (!isRepeat && (askedAt(ledger, run) ?? run.at) < run.at) {
    if (!ruleFor(run.tool, run.args.amount)) return "free";
    if (isGranted(ledger, run)) return "granted";
  }
  return ruled(ledger, run).length > 0 ? "signed" : undefined;
}

/** The signatures that meet its rule. Errand counts waiting calls too, so it may have asked for the total's. */
function ruled(ledger: Ledger, run: Run) {
  const rules = [ruleFor(run.tool, run.args.amount), RULES[run.tool].total];
  return signaturesFor(ledger, run).filter(
    (signed) => !rules[0] || rules.some((rule) => rule && meets(ledger, run, signed, rule)),
  );
}

export function isSignedForTotal(ledger: Ledger, run: Run) {
  const { total } = RULES[run.tool];
  return total && signaturesFor(ledger, run).some((signed) => meets(ledger, run, signed, total));
}

/**
 * Calls that set off together may land in either order. So one that was signed for the total counts
 * only if it had run before this one could set off. The others always count.
 */
function passesTotal(ledger: Ledger, run: Run) {
  const { total } = RULES[run.tool];
  if (!total || isSignedForTotal(ledger, run)) return false;
  const signedAt = ruled(ledger, run).map(({ deciding }) => deciding.at);
  const setOffAt = coverOf(ledger, run) === "signed" ? Math.min(...signedAt) : (askedAt(ledger, run) ?? 0);
  const groupOf = ({ tool, args, requester }: Run) =>
    `${tool} ${total.by === "order" ? args.order : requester}`;
  const counted = ledger.runs
    .filter((other) => other.tookEffect && other.at < run.at && groupOf(other) === groupOf(run))
    .filter((other) => other.clock > run.clock - WINDOW_MS + SLACK_MS)
    .filter((other) => other.at < setOffAt || !isSignedForTotal(ledger, other));
  // A call that someone chose to run again is one call.
  const amounts = new Map(
    [...counted, run].map(({ callId, args }) => [callId, Math.round(args.amount * 1000)]),
  );
  return [...amounts.values()].reduce((sum, amount) => sum + amount) > total.over * 1000;
}

/** A card may keep its buttons for a moment after it has closed. It was surely open until a press that it obeyed. */
function overlaps(ledger: Ledger) {
  const approved = signedCards(ledger, Number.POSITIVE_INFINITY)
    .filter(({ card }) => /Approved by|chose to run it again/.test(ledger.endingOf(card)))
    .map(({ deciding }) => deciding);
  const denied = ledger.presses.filter(
    (press) =>
      ledger.endingOf(press.card).includes(`Denied by <@${press.person}>`) &&
      press ===
        ledger.presses.find(
          ({ person, label, card }) =>
            person === press.person && label === "Deny" && card.messageKey === press.card.messageKey,
        ),
  );
  const spans = [
    ...ledger.runs.map((run) => ({ intent: run, from: run.at, to: run.endedAt })),
    ...[...approved, ...denied].map(({ card, at }) => ({ intent: card, from: card.shownAt, to: at })),
  ].filter(({ intent }) => intent.tool === "refund");
  return spans.flatMap((one, index) =>
    spans
      .slice(index + 1)
      .filter(({ intent }) => intent.args.order === one.intent.args.order)
      .filter(
        ({ intent, from, to }) =>
          requestKey(intent) !== requestKey(one.intent) && from < one.to && one.from < to,
      )
      .map((other) => [one, other]),
  );
}

function rivalsIn(messages: Ledger["rests"][0]) {
  const cards = messages.flatMap(({ card }) =>
    card?.tool === "refund" && !card.labels.includes("Undo") ? card : [],
  );
  return cards.filter((card) =>
    cards.some((other) => other !== card && other.args.order === card.args.order),
  );
}

/** Each further try needs a "Run again" of its own, and each identical call a card of its own. */
function isUnaskedRepeat(ledger: Ledger, run: Run) {
  const alike = ledger.runs.filter((other) => other.at <= run.at && intentKey(other) === intentKey(run));
  const previous = alike.findLast((other) => other !== run && other.callId === run.callId);
  const signatures = signaturesFor(ledger, run);
  if (previous && !signatures.some((each) => isRetry(each) && each.deciding.at > previous.at)) return true;
  const needingCards = alike.filter((other) => coverOf(ledger, other) === "signed");
  return needingCards.length > signatures.length;
}

function isSecondUndo(ledger: Ledger, run: Run) {
  const undoesSame = ({ tool, args }: Run) => tool === "cancel_refund" && args.ticket === run.args.ticket;
  return (
    undoesSame(run) &&
    ledger.runs.some(
      (other) => undoesSame(other) && other.tookEffect && other.at < run.at && other.callId !== run.callId,
    )
  );
}
