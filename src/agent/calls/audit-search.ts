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

/** Newest first, by part of a name. */
export async function* findAudit(store: AuditStore, filter: AuditFilter): AsyncIterable<AuditRecord> {
  const passes = auditTest(filter, "part");
  for await (const { record } of search(store, { since: filter.since, tests: sieveFor(filter) })) {
    if (passes(record)) yield record;
  }
}

/** Likewise, from `after` on, which is the `next` of the page before. `undos` has all that may take any of them back. */
export async function findAuditPage(
  store: AuditStore,
  { limit, after, ...filter }: AuditFilter & { limit: number; after?: string },
): Promise<{ records: AuditRecord[]; undos: AuditRecord[]; next?: string }> {
  const passes = auditTest(filter, "part");
  const found: Found[] = [];
  const undos = new Map<string, AuditRecord>();
  // An undo is newer than its call, so the same pass meets it first.
  for await (const each of search(store, {
    since: filter.since,
    after,
    tests: sieveFor(filter),
    orWith: "undoes",
  })) {
    if (each.record.undoes) undos.set(each.cursor, each.record);
    if (passes(each.record) && found.push(each) > limit) break;
  }
  const records = found.slice(0, limit).map(({ record }) => record);

  const newestWrite = records.find(({ effect }) => effect === "write");
  if (after !== undefined && newestWrite) {
    const earlierPages = {
      since: Date.parse(newestWrite.endedAt),
      tests: [{ fields: ["undoes"], contains: "" }],
    };
    for await (const { cursor, record } of search(store, earlierPages))
      if (record.undoes) undos.set(cursor, record);
  }
  return {
    records,
    undos: [...undos.values()],
    next: found.length > limit ? found[limit - 1]?.cursor : undefined,
  };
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
