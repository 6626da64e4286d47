import { isDeepStrictEqual } from "node:util";
import type { Json, JsonObject } from "../../ports/json.js";
import { clip } from "../../util/text.js";
import { type AuditRecord, type Named, VOTE_WORDS } from "./audit.js";

// What `errand audit` and the console say under a row, where the columns do not tell the whole story.

const VALUE_WIDTH = 30;
const TEXT_WIDTH = 80;

export const utc = (iso: string): string => iso.slice(0, 19).replace("T", " ");
export const names = (people: Named[]): string => people.map(({ name }) => name).join(", ");

/** `others` holds the other end of an undo, if that was read. */
export function notesOn(record: AuditRecord, others: AuditRecord[], time = utc): string[] {
  return [historyOf(record), grantOf(record, time), ...undoLinksOf(record, others, time)].filter(Boolean);
}

function historyOf(record: AuditRecord): string {
  const { votes = [], edits = [], approvers, decidedBy } = record;
  if (votes.length === 0 && decidedBy) return `decided by ${decidedBy.name}`;
  const areApprovers =
    votes.length === approvers.length && votes.every(({ vote }) => vote === "approve" || vote === "allow");
  if (areApprovers && edits.length === 0) return "";
  const steps = [
    ...edits.map(({ by, version, before }, index) => ({
      version,
      isEdit: true,
      text: `${by.name} edited ${changes(before, edits[index + 1]?.before ?? record.arguments)}`,
    })),
    ...votes.map(({ by, version, vote, reason }) => ({
      version,
      isEdit: false,
      text: `${by.name} ${VOTE_WORDS[vote]}${reason ? `: ${JSON.stringify(clip(reason, TEXT_WIDTH))}` : ""}`,
    })),
  ].sort((a, b) => a.version - b.version);
  return steps
    .flatMap(({ version, isEdit, text }, index) =>
      !isEdit && version > (steps[index - 1]?.version ?? version) ? ["asked again", text] : text,
    )
    .join("; ");
}

/** A change to a secret cannot be seen, since both versions are masked. */
function changes(before: JsonObject, after: JsonObject): string {
  const show = (value: Json | undefined): string => clip(JSON.stringify(value) ?? "(none)", VALUE_WIDTH);
  const changed = Object.keys({ ...before, ...after })
    .filter((key) => !isDeepStrictEqual(before[key], after[key]))
    .map((key) => `${key} from ${show(before[key])} to ${show(after[key])}`);
  return clip(changed.join(", "), 2 * TEXT_WIDTH) || "a secret";
}

function grantOf({ grant, approvers }: AuditRecord, time: typeof utc): string {
  if (!grant) return "";
  const relation = approvers.length > 0 ? "gave" : "under";
  return `${relation} grant ${grant.id}, from ${names(grant.by)}, until ${time(grant.until)}`;
}

function undoLinksOf({ callId, undoes }: AuditRecord, others: AuditRecord[], time: typeof utc): string[] {
  const original = undoes && others.find((other) => other.callId === undoes);
  const show = ({ tool, endedAt }: AuditRecord): string => `${tool} of ${time(endedAt)}`;
  const undos = others.filter(
    (other) => other.undoes === callId && ["ok", "confirmed", "unknown"].includes(other.outcome),
  );
  return [
    undoes ? `undoes ${original ? show(original) : `call ${undoes}`}` : "",
    ...undos.map((undo) => `${undo.outcome === "unknown" ? "perhaps undone" : "undone"} by ${show(undo)}`),
  ];
}
