import { clip } from "../../util/text.js";
import type { AuditRecord } from "./audit.js";
import type { CallFinished } from "../runtime/inputs.js";
import type { Call, Turn } from "../runtime/conversation.js";
import { code, codeBlock } from "../../util/wording.js";
import type { Change } from "../runtime/change.js";
import { notice, send } from "../delivery/outbox.js";

const MOST_DOUBTS = 50;

/** Whether an earlier call to this tool may have run, so that another needs a person's approval. */
export function isInDoubt({ conversation: { doubts, turns } }: Change, tool: string): boolean {
  const isOpen = (turnId: string | undefined): boolean =>
    turnId === undefined || turns.some(({ id }) => id === turnId);
  return (
    doubts.some(({ record, turnId, waived }) => record.tool === tool && !waived && isOpen(turnId)) ||
    turns.some((turn) => turn.calls.some((call) => call.tool === tool && call.state === "unknown"))
  );
}

/** For a call that ends while some of its attempts have no result. */
export function noteDoubt({ conversation }: Change, turn: Turn, call: Call, record: AuditRecord): void {
  const doubt = {
    record,
    attemptIds: call.unknownAttempts,
    address: turn.address,
    turnId: call.decidedBy && turn.id,
  };
  // If it has since succeeded, only the news of a late result is still wanted.
  conversation.doubts = [...conversation.doubts, { ...doubt, waived: record.outcome === "ok" }].slice(
    -MOST_DOUBTS,
  );
}

/** A person has approved a card that warned of these. One that is tied to a turn lasts as long as that. */
export function waiveDoubts({ conversation }: Change, tool: string): void {
  for (const doubt of conversation.doubts) {
    doubt.waived ||= doubt.record.tool === tool && doubt.turnId === undefined;
  }
}

/** The result of a write whose call has already ended without it. */
export function reportLateResult(change: Change, { attemptId, result }: CallFinished): void {
  const doubt = change.conversation.doubts.find(
    ({ attemptIds }) => attemptId && attemptIds.includes(attemptId),
  );
  if (!doubt || !attemptId || result.status === "unknown") return;
  const ran = result.status === "ok";
  const { record } = doubt;
  doubt.attemptIds = doubt.attemptIds.filter((id) => id !== attemptId);
  // Once it is known to have run, only its own turn, whose model was not told, stays guarded.
  if (doubt.attemptIds.length === 0) doubt.waived ||= !ran || doubt.turnId === undefined;
  if (!ran && (record.outcome === "ok" || doubt.attemptIds.length > 0)) return;

  const verdict = ran
    ? `it did run${record.outcome === "ok" ? " that time too" : ""}.\n${codeBlock(clip(result.text, 1000))}`
    : "nothing was done.";
  send(
    change,
    attemptId,
    doubt.address,
    notice(`A late result has come for an earlier try at ${code(record.tool)}: ${verdict}`),
  );
  doubt.record = { ...record, outcome: ran ? "ok" : "failed", endedAt: new Date(change.now).toISOString() };
  change.audit.push(doubt.record);
}
