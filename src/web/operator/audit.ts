import { Readable } from "node:stream";
import {
  type AuditFilter,
  type AuditRecord,
  findAudit,
  findAuditPage,
  notesOn,
  utc,
} from "../../agent/index.js";
import type { Store } from "../../ports/store.js";
import type { Named } from "./indexes.js";

const ROWS_AT_ONCE = 200;

/** What a spreadsheet would take for a formula, or for a number and then round, as it does a Discord id. */
const NOT_TEXT = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]|^\s*[\d.][\d\s.,:/%eE+-]*$/;

const people = (all: Named[], key: keyof Named): string => all.map((person) => person[key]).join("; ");
const withZone = (time: string): string => `${utc(time)} UTC`;

const COLUMNS: Record<string, (record: AuditRecord) => string | undefined> = {
  endedAt: ({ endedAt }) => endedAt,
  tool: ({ tool }) => tool,
  effect: ({ effect }) => effect,
  outcome: ({ outcome }) => outcome,
  title: ({ title }) => title,
  arguments: (record) => JSON.stringify(record.arguments),
  requester: ({ requester }) => requester.name,
  requesterId: ({ requester }) => requester.id,
  approvers: ({ approvers }) => people(approvers, "name"),
  approverIds: ({ approvers }) => people(approvers, "id"),
  decidedBy: ({ decidedBy }) => decidedBy?.name,
  reasons: ({ reasons }) => reasons?.join("; "),
  notes: (record) => notesOn(record, [], withZone).join(". "),
  platform: ({ platform }) => platform,
  channel: ({ channel }) => channel,
  channelName: ({ channelName }) => channelName,
  thread: ({ thread }) => thread,
  requestedAt: ({ requestedAt }) => requestedAt,
  startedAt: ({ startedAt }) => startedAt,
  callId: ({ callId }) => callId,
  undoes: ({ undoes }) => undoes,
};

type AuditStore = Pick<Store, "readAudit" | "searchAudit">;

/** Its searches end once nobody waits for them, as at each change to a filter that is being typed. */
export function searchedUntil(signal: AbortSignal, store: AuditStore): AuditStore {
  async function* untilAborted<Item>(items: AsyncIterable<Item>): AsyncIterable<Item> {
    for await (const item of items) {
      if (signal.aborted) return;
      yield item;
    }
  }
  const search = store.searchAudit?.bind(store);
  return {
    readAudit: (options) => untilAborted(store.readAudit(options)),
    searchAudit: search && ((query) => untilAborted(search(query))),
  };
}

/** Newest first. `notes` has what `errand audit` prints under each record. */
export async function auditPage(store: AuditStore, query: AuditFilter & { limit: number; after?: string }) {
  const { records, undos, next } = await findAuditPage(store, query);
  const linked = [...records.filter(({ undoes }) => !undoes), ...undos];
  return { records, notes: records.map((record) => notesOn(record, linked, withZone)), next };
}

/** Every record that passes, newest first. It is read only as fast as it is taken. */
export function auditFile(store: AuditStore, filter: AuditFilter, format: "csv" | "json"): ReadableStream {
  const text = (format === "csv" ? asCsv : asJson)(inBatches(findAudit(store, filter)));
  return Readable.toWeb(Readable.from(text, { objectMode: false })) as ReadableStream;
}

async function* inBatches(found: AsyncIterable<AuditRecord>): AsyncIterable<AuditRecord[]> {
  const batch: AuditRecord[] = [];
  for await (const record of found) if (batch.push(record) === ROWS_AT_ONCE) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

async function* asCsv(batches: AsyncIterable<AuditRecord[]>): AsyncIterable<string> {
  const { default: Papa } = await import("papaparse");
  // Without the mark, Excel does not read it as UTF-8.
  yield `${Papa.BYTE_ORDER_MARK}${Object.keys(COLUMNS).join(",")}\r\n`;
  for await (const batch of batches) {
    const rows = batch.map((record) => Object.values(COLUMNS).map((cell) => cell(record) ?? ""));
    yield `${Papa.unparse(rows, { quotes: true, escapeFormulae: NOT_TEXT })}\r\n`;
  }
}

async function* asJson(batches: AsyncIterable<AuditRecord[]>): AsyncIterable<string> {
  yield "[";
  let separator = "\n";
  for await (const batch of batches) {
    yield separator + batch.map((record) => JSON.stringify(record)).join(",\n");
    separator = ",\n";
  }
  yield "\n]\n";
}
