import { clip } from "../../util/text.js";
import { code, codeBlock } from "../../util/wording.js";
import { notice, send } from "../delivery/outbox.js";
import type { Change } from "../runtime/change.js";
import type { CallFinished } from "../runtime/inputs.js";
import type { Turn } from "../turn/state.js";
import type { AuditRecord } from "./audit.js";
import type { Call } from "./state.js";

const MOST_KEPT = 50;

export const PLEASE_CHECK = "It may or may not have taken effect. Please check, then tell me.";

/** Whether an earlier call to this tool may have run, so that another needs a person's approval. */
export function mayRepeatUnknown(
  { conversation: { unknownOutcomes, turns } }: Pick<Change, "conversation">,
  tool: string,
): boolean {
  const isOpen = (turnId: string | undefined): boolean =>
    turnId === undefined || turns.some(({ id }) => id === turnId);
  return (
    unknownOutcomes.some(({ record, turnId, waived }) => record.tool === tool && !waived && isOpen(turnId)) ||
    turns.some((turn) => turn.calls.some((call) => call.tool === tool && call.state === "unknown"))
  );
}

/** For a call that ends while some of its attempts have no result. */
export function noteUnknownOutcome(
  { conversation }: Change,
  turn: Turn,
  call: Call,
  record: AuditRecord,
): void {
  const unknown = {
    record,
    attemptIds: call.unknownAttempts,
    address: turn.address,
    turnId: call.decidedBy && turn.id,
  };
  // If it has since succeeded, only the news of a late result is still wanted.
  conversation.unknownOutcomes = [
    ...conversation.unknownOutcomes,
    { ...unknown, waived: record.outcome === "ok" },
  ].slice(-MOST_KEPT);
}

/** A person has approved a card that warned of these. One that is tied to a turn lasts as long as that. */
export function waiveUnknownOutcomes({ conversation }: Change, tool: string): void {
  for (const unknown of conversation.unknownOutcomes) {
    unknown.waived ||= unknown.record.tool === tool && unknown.turnId === undefined;
  }
}

/** The result of a write whose call has already ended without it. */
export function reportLateResult(change: Change, { attemptId, result }: CallFinished): void {
  const unknown = change.conversation.unknownOutcomes.find(
    ({ attemptIds }) => attemptId && attemptIds.includes(attemptId),
  );
  if (!unknown || !attemptId || result.status === "unknown") return;
  const ran = result.status === "ok";
  const { record } = unknown;
  unknown.attemptIds = unknown.attemptIds.filter((id) => id !== attemptId);
  // Once it is known to have run, only its own turn, whose model was not told, stays guarded.
  if (unknown.attemptIds.length === 0) unknown.waived ||= !ran || unknown.turnId === undefined;
  if (!ran && (record.outcome === "ok" || unknown.attemptIds.length > 0)) return;

  const verdict = ran
    ? `it did run${record.outcome === "ok" ? " that time too" : ""}.\n${codeBlock(clip(result.text, 1000))}`
    : "nothing was done.";
  send(
    change,
    attemptId,
    unknown.address,
    notice(`A late result has come for an earlier try at ${code(record.tool)}: ${verdict}`),
  );
  unknown.record = { ...record, outcome: ran ? "ok" : "failed", endedAt: new Date(change.now).toISOString() };
  change.audit.push(unknown.record);
}
