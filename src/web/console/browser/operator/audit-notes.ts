import { type Child, el } from "../dom.js";
import { time } from "../pieces.js";
import type { AuditRecord, VOTE_WORDS } from "./wire.js";

/** With the other end of an undo, where the list holds it. */
export type AuditRow = AuditRecord & { original?: AuditRecord; undoneBy?: AuditRecord };

/** No code of the server's is served, so this is a copy, which its type holds to the same words. */
const VOTES: typeof VOTE_WORDS = {
  approve: "approved",
  allow: "approved and allowed more",
  deny: "denied",
  ran: "said that it ran",
  again: "chose to run it again",
  giveup: "gave up on it",
  withdraw: "withdrew it",
  stop: "stopped it",
  edit: "tried to edit it",
};

export function withUndoLinks(records: AuditRecord[]): AuditRow[] {
  return records.map((record) => ({
    ...record,
    original: records.find(({ callId }) => callId === record.undoes),
    undoneBy: records.find(
      ({ undoes, outcome }) => undoes === record.callId && (outcome === "ok" || outcome === "confirmed"),
    ),
  }));
}

/** The grant and the undo, which show without opening the row. */
export function linksOf({ grant, approvers, undoes, original, undoneBy }: AuditRow): Child {
  const other = ({ tool, endedAt }: AuditRecord): Child => [el("code", {}, tool), " of ", time(endedAt)];
  const lines: Child[] = [
    grant && [
      `${approvers.length > 0 ? "Gave" : "Under"} grant ${grant.id}, from `,
      `${grant.by.map(({ name }) => name).join(", ")}, until `,
      time(grant.until),
    ],
    undoes && ["Undoes ", original ? other(original) : `call ${undoes}`],
    undoneBy && ["Undone by ", other(undoneBy)],
  ];
  return lines.map((line) => line && el("p", { class: "muted" }, line));
}

/** Why it needed approval, then every vote and edit in order. */
export function historyOf({ callId, reasons, votes = [], edits = [] }: AuditRecord): Child {
  const steps = [
    ...edits.map(({ by, at, version, before }) => ({
      at,
      version,
      text: `${by.name} edited it, from ${JSON.stringify(before)}`,
    })),
    ...votes.map(({ by, at, version, vote, reason }) => ({
      at,
      version,
      text: `${by.name} ${VOTES[vote]}${reason ? `: ${reason}` : ""}`,
    })),
  ].sort((a, b) => a.version - b.version);
  const hasVersions = steps.some(({ version }) => version > 1);
  const lines: Child[] = [
    reasons && `Why: ${reasons.join("; ")}`,
    ...steps.map(({ at, version, text }) => [time(at), hasVersions && `, version ${version}`, `: ${text}`]),
    `Call ${callId}`,
  ];
  return lines.map((line) => line && el("p", { class: "muted" }, line));
}
