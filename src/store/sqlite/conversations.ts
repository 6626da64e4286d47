import {
  type Append,
  type AppendResult,
  type Commit,
  type CommitResult,
  DEDUPLICATION_MS,
  type Snapshot,
  shardOf,
} from "../../ports/store.js";
import { decode, encode, wholeMs } from "../encoding.js";
import { INBOX_KEEP_MS } from "../limits.js";
import { eventMark, FIRST_COMMIT_MARK_MS, firstCommitMark } from "../marks.js";
import type { Sql } from "./database.js";
import { changeJournal } from "./journals.js";

interface Head {
  revision: string | null;
  dueAt: number | null;
  depth: number;
}

export function append(sql: Sql, request: Append): AppendResult {
  const { conversationId } = request;
  const mark = eventMark(request);
  if (hasMark(sql, mark)) return "duplicate";
  const head = readHead(sql, conversationId);
  if (!head && request.onlyIfKnown) return "unknown";
  if ((head?.depth ?? 0) >= request.maxDepth) return "full";

  setMark(sql, mark, DEDUPLICATION_MS);
  sql.run("INSERT INTO inbox (conversation, event) VALUES (?, ?)", conversationId, encode(request.event));
  sql.run(
    `INSERT INTO conversations (id, due_at, expires_at) VALUES (?, ?, ?)
     ON CONFLICT DO UPDATE SET due_at = excluded.due_at, expires_at = max(expires_at, excluded.expires_at)`,
    conversationId,
    wholeMs(Math.min(request.dueAt, head?.dueAt ?? Infinity)),
    Date.now() + INBOX_KEEP_MS,
  );
  return "stored";
}

export function load(sql: Sql, conversationId: string): Snapshot {
  const [row] = sql.all<{ revision: string | null; state: string | null }>(
    "SELECT revision, state FROM conversations WHERE id = ? AND expires_at > ?",
    conversationId,
    Date.now(),
  );
  if (!row) return { revision: undefined, state: undefined, inbox: [] };
  const inbox = sql.all<{ event: string }>(
    "SELECT event FROM inbox WHERE conversation = ? ORDER BY position",
    conversationId,
  );
  return {
    revision: row.revision ?? undefined,
    state: row.state === null ? undefined : decode(row.state),
    inbox: inbox.map(({ event }) => decode(event)),
  };
}

export function commit(sql: Sql, request: Commit): CommitResult {
  const head = readHead(sql, request.conversationId);
  const revision = head?.revision ?? undefined;
  if (revision === request.revision) return "committed";
  if (revision !== request.expected) return "stale";
  const isFirst = revision === undefined;
  if (isFirst && hasMark(sql, firstCommitMark(request))) return "stale";
  const eventsWait = (head?.depth ?? 0) > request.consumed;
  if (eventsWait && request.onlyIfCaughtUp) return "behind";

  if (isFirst) setMark(sql, firstCommitMark(request), FIRST_COMMIT_MARK_MS);
  const dueAt = eventsWait ? Math.min(request.dueAt ?? Infinity, head?.dueAt ?? Date.now()) : request.dueAt;
  const keepMs = eventsWait ? Math.max(request.keepMs, INBOX_KEEP_MS) : request.keepMs;
  saveState(sql, { ...request, dueAt, keepMs });
  for (const change of request.journals) changeJournal(sql, change);
  appendAudit(sql, request);
  changeCards(sql, request);
  return "committed";
}

export function claimDue(sql: Sql, now: number, retryAt: number): string[] {
  return sql
    .all<{ id: string }>(
      "UPDATE conversations SET due_at = ? WHERE due_at <= ? AND +expires_at > ? RETURNING id",
      wholeMs(retryAt),
      wholeMs(now),
      Date.now(),
    )
    .map(({ id }) => id);
}

/** Deletes the conversation first if it has expired, so that a write cannot revive it. */
function readHead(sql: Sql, conversationId: string): Head | undefined {
  sql.run("DELETE FROM conversations WHERE id = ? AND expires_at <= ?", conversationId, Date.now());
  return sql.all<Head>(
    `SELECT revision, due_at AS dueAt, (SELECT count(*) FROM inbox WHERE conversation = id) AS depth
     FROM conversations WHERE id = ?`,
    conversationId,
  )[0];
}

function saveState(sql: Sql, { conversationId, revision, state, consumed, dueAt, keepMs }: Commit): void {
  sql.run(
    `DELETE FROM inbox WHERE position IN
       (SELECT position FROM inbox WHERE conversation = ? ORDER BY position LIMIT ?)`,
    conversationId,
    consumed,
  );
  sql.run(
    `INSERT INTO conversations (id, revision, due_at, expires_at, state) VALUES (?1, ?2, ?3, ?4, ?5)
     ON CONFLICT DO UPDATE SET revision = ?2, due_at = ?3, expires_at = ?4, state = ?5`,
    conversationId,
    revision,
    dueAt === undefined ? null : wholeMs(dueAt),
    Date.now() + wholeMs(keepMs),
    encode(state),
  );
}

function appendAudit(sql: Sql, { conversationId, audit }: Commit): void {
  if (audit.records.length === 0) return;
  const now = Date.now();
  // A shortened retention applies to earlier records too.
  sql.run("DELETE FROM audit WHERE written_at < ?", now - wholeMs(audit.keepMs));
  for (const record of audit.records) {
    sql.run(
      "INSERT INTO audit (shard, written_at, expires_at, record) VALUES (?, ?, ?, ?)",
      shardOf(conversationId),
      now,
      now + wholeMs(audit.keepMs),
      encode(record),
    );
  }
}

function changeCards(sql: Sql, { cards }: Commit): void {
  for (const card of cards.put) {
    const statement = "REPLACE INTO cards (id, expires_at, entry) VALUES (?, ?, ?)";
    sql.run(statement, encode(card.id), wholeMs(card.expiresAt), encode(card));
  }
  for (const id of cards.remove) sql.run("DELETE FROM cards WHERE id = ?", encode(id));
}

function hasMark(sql: Sql, mark: string): boolean {
  return sql.all("SELECT 1 FROM marks WHERE mark = ? AND expires_at > ?", mark, Date.now()).length > 0;
}

function setMark(sql: Sql, mark: string, keepMs: number): void {
  sql.run("REPLACE INTO marks (mark, expires_at) VALUES (?, ?)", mark, Date.now() + keepMs);
}
