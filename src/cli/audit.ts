import { join } from "node:path";
import { showArguments } from "../agent/approvals/arguments.js";
import { type AuditRecord, type CallOutcome, latestAudit } from "../agent/calls/audit.js";
import { hasSqliteStore, openBackend } from "../app/open-backend.js";
import { readDuration } from "../config/durations.js";
import { loadEnvironment } from "../config/environment.js";
import { createLog } from "../config/log.js";
import { SetupError } from "../ports/errors.js";
import type { Person } from "../ports/events.js";
import { matchesGlob } from "../util/globs.js";
import { formatTable, printable } from "../util/table.js";
import { clip, oneLine } from "../util/text.js";
import { names, notesOn, utc } from "./audit-notes.js";

export interface AuditOptions {
  tool?: string;
  user?: string;
  approver?: string;
  channel?: string;
  outcome?: CallOutcome;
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
  const since = options.since === undefined ? undefined : readTime("--since", options.since);
  const matches = filterFor(options, since);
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

function readTime(flag: string, typed: string): number {
  const agoMs = readDuration(typed, Number.MAX_SAFE_INTEGER);
  if (agoMs !== undefined) return Math.max(0, Date.now() - agoMs);
  const [, date, time = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(typed) ?? [];
  const at = Date.parse(`${date}T${time}${zone}`);
  // Date.parse takes 30 February for 2 March.
  if (!Number.isNaN(at) && new Date(`${date}`).toISOString().startsWith(`${date}`)) return at;
  throw new SetupError(
    `${flag} must be a time ago, such as 24h, or a UTC date, such as 2026-03-01 or 2026-03-01T09:30, not "${typed}".`,
  );
}

function filterFor(options: AuditOptions, since = 0): (record: AuditRecord) => boolean {
  const { tool, user, approver, channel, outcome } = options;
  const until = options.until === undefined ? Number.POSITIVE_INFINITY : readTime("--until", options.until);
  const is = (typed: string, { id, name }: Person): boolean =>
    [id, name].some((key) => key.toLowerCase() === typed.replace(/^[@#]/, "").toLowerCase());
  return (record) =>
    (!tool || matchesGlob(tool, record.tool)) &&
    (!user || is(user, record.requester)) &&
    (!approver || record.approvers.some((person) => is(approver, person))) &&
    (!channel || is(channel, { id: record.channel, name: record.channelName ?? "" })) &&
    (!outcome || record.outcome === outcome) &&
    Date.parse(record.endedAt) >= since &&
    Date.parse(record.endedAt) < until;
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
