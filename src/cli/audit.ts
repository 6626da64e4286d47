import { join } from "node:path";
import { showArguments } from "../agent/approvals/arguments.js";
import { type AuditRecord, latestAudit } from "../agent/calls/audit.js";
import { names, notesOn, utc } from "../agent/calls/audit-notes.js";
import { type AuditFilter, auditTest } from "../agent/calls/audit-search.js";
import { hasSqliteStore, openBackend } from "../app/open-backend.js";
import { loadEnvironment } from "../config/environment.js";
import { createLog } from "../config/log.js";
import { A_MOMENT, readMoment } from "../config/moments.js";
import { SetupError } from "../ports/errors.js";
import { formatTable, printable } from "../util/table.js";
import { clip, oneLine } from "../util/text.js";

export interface AuditOptions extends Omit<AuditFilter, "since" | "until"> {
  since?: string;
  until?: string;
  limit?: string;
  json?: boolean;
}

const TABLE_ROWS = 50;
const ARGUMENTS_WIDTH = 80;

export async function audit(folder: string, options: AuditOptions): Promise<void> {
  const { redisUrl, secrets } = loadEnvironment(folder, process.env);
  const log = createLog({ level: "silent", secrets });
  const since = readTime("--since", options.since);
  const matches = auditTest({ ...options, since, until: readTime("--until", options.until) }, "whole");
  /** Both ends of each undo, whatever the filters say. The log is read backwards, so the undo comes first. */
  const linked: AuditRecord[] = [];
  const undone = new Set<string>();
  const test = (record: AuditRecord): boolean => {
    if (record.undoes) undone.add(record.undoes);
    if (record.undoes || undone.has(record.callId)) linked.push(record);
    return matches(record);
  };
  const query = { limit: readLimit(options), since, test };

  const users = (["bot", "chat"] as const).filter((user) => redisUrl || hasSqliteStore(folder, user));
  if (users.length === 0) {
    throw new SetupError(
      `Nothing is stored in ${join(folder, "data")}. Run this in the bot's folder, or set REDIS_URL if the bot uses Redis.`,
    );
  }
  const found = await Promise.all(
    users.map(async (user) => {
      const backend = await openBackend({ folder, redisUrl, user, log, readOnly: true });
      return latestAudit(backend.store, query).finally(() => backend.close());
    }),
  );
  const records = found
    .flat()
    .sort((a, b) => Date.parse(a.endedAt) - Date.parse(b.endedAt))
    .slice(-query.limit);

  // As when the output is piped into `head`.
  process.stdout.on("error", () => process.exit());
  const lines = options.json ? records.map((record) => JSON.stringify(record)) : table(records, linked);
  for (const line of lines) console.log(line);
  if (records.length === 0) console.error("No tool call matches.");
  if (!options.limit && records.length === query.limit) {
    console.error(`These are the latest ${query.limit}. Use --limit for more.`);
  }
}

function readLimit({ limit, json }: AuditOptions): number {
  if (limit === undefined) return json ? Number.POSITIVE_INFINITY : TABLE_ROWS;
  if (!/^[1-9]\d*$/.test(limit)) {
    throw new SetupError(`--limit must be a whole number above 0, not "${limit}".`);
  }
  return Number(limit);
}

function readTime(flag: string, typed: string | undefined): number | undefined {
  const at = typed === undefined ? undefined : readMoment(typed);
  if (typed !== undefined && at === undefined)
    throw new SetupError(`${flag} must be ${A_MOMENT}, not "${typed}".`);
  return at;
}

function table(records: AuditRecord[], linked: AuditRecord[]): string[] {
  if (records.length === 0) return [];
  const [header = "", ...rows] = formatTable([
    ["ENDED (UTC)", "TOOL", "OUTCOME", "REQUESTER", "APPROVERS", "CHANNEL", "ARGUMENTS"],
    ...records.map((record) => [
      utc(record.endedAt),
      record.tool,
      record.outcome,
      record.requester.name,
      names(record.approvers) || "-",
      record.channelName ? `#${record.channelName}` : record.channel,
      clip(oneLine(showArguments(record.arguments)), ARGUMENTS_WIDTH),
    ]),
  ]);
  const withNotes = (record: AuditRecord, index: number): string[] => [
    rows[index] ?? "",
    ...notesOn(record, linked).map((note) => `  └ ${printable(note)}`),
  ];
  return [header, ...records.flatMap(withNotes)];
}
