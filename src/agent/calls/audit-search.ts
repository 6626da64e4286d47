import type { AuditSearch, FieldTest, FoundRecord, Store } from "../../ports/store.js";
import { matchesGlob } from "../../util/globs.js";
import { bareName, isCalled, type NameMatch } from "../../util/names.js";
import type { AuditRecord, CallOutcome } from "./audit.js";

/** The filters of `errand audit` and of the console. */
export interface AuditFilter {
  tool?: string;
  user?: string;
  approver?: string;
  channel?: string;
  outcome?: CallOutcome;
  since?: number;
  until?: number;
}

type AuditStore = Pick<Store, "readAudit" | "searchAudit">;
type Found = FoundRecord & { record: AuditRecord };

const LAST_SECOND = Date.UTC(9999, 11, 31, 23, 59, 59);

export function auditTest(filter: AuditFilter, match: NameMatch): (record: AuditRecord) => boolean {
  const { tool, user, approver, channel, outcome, since = 0, until = Number.POSITIVE_INFINITY } = filter;
  const isTool = (typed: string, name: string): boolean =>
    match === "whole" || typed.includes("*")
      ? matchesGlob(typed, name)
      : name.toLowerCase().includes(typed.toLowerCase());
  return (record) =>
    (!tool || isTool(tool, record.tool)) &&
    (!user || isCalled(user, record.requester, match)) &&
    (!approver || record.approvers.some((person) => isCalled(approver, person, match))) &&
    (!channel || isCalled(channel, { id: record.channel, name: record.channelName }, match)) &&
    (!outcome || record.outcome === outcome) &&
    Date.parse(record.endedAt) >= since &&
    Date.parse(record.endedAt) < until;
}

/** Newest first, by part of a name. `after` is the cursor of the last record that has been seen. */
export async function* findAudit(
  store: AuditStore,
  filter: AuditFilter,
  after?: string,
): AsyncIterable<Found> {
  const passes = auditTest(filter, "part");
  for await (const found of search(store, { since: filter.since, after, tests: sieveFor(filter) })) {
    if (passes(found.record)) yield found;
  }
}

/** The calls that have tried to take any of these back. */
export async function undosOf(store: AuditStore, records: AuditRecord[]): Promise<AuditRecord[]> {
  const ran = records.filter(({ effect, outcome }) => effect === "write" && /^(ok|confirmed)$/.test(outcome));
  if (ran.length === 0) return [];
  const ids = new Set<string | undefined>(ran.map(({ callId }) => callId));
  const since = Math.min(...ran.map(({ endedAt }) => Date.parse(endedAt)));
  const undos: AuditRecord[] = [];
  for await (const { record } of search(store, { since, tests: [{ fields: ["undoes"], contains: "" }] })) {
    if (ids.has(record.undoes)) undos.push(record);
  }
  return undos;
}

/** Lets through all that `auditTest` does, and little more. */
function sieveFor({ tool, user, approver, channel, outcome, since, until }: AuditFilter): FieldTest[] {
  const second = (at: number): string => new Date(Math.min(at, LAST_SECOND)).toISOString().slice(0, 19);
  const holding = (text: string | undefined, ...fields: string[]): FieldTest[] =>
    text ? [{ fields, contains: bareName(text) }] : [];
  const period = { field: "endedAt", from: second(since ?? 0), to: second(until ?? LAST_SECOND) };
  return [
    ...(tool?.split("*") ?? []).flatMap((part) => holding(part, "tool")),
    ...holding(user, "requester"),
    ...holding(approver, "approvers"),
    ...holding(channel, "channel", "channelName"),
    ...holding(outcome, "outcome"),
    ...((since ?? until) === undefined ? [] : [period]),
  ];
}

async function* search(store: AuditStore, query: AuditSearch): AsyncIterable<Found> {
  if (store.searchAudit) return yield* store.searchAudit(query) as AsyncIterable<Found>;
  let hasResumed = query.after === undefined;
  for await (const record of store.readAudit({ since: query.since }) as AsyncIterable<AuditRecord>) {
    const cursor = `${record.callId}-${Date.parse(record.endedAt)}`;
    if (hasResumed) yield { cursor, record };
    hasResumed ||= cursor === query.after;
  }
}
