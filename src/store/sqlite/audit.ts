import { type AuditSearch, type FieldTest, type FoundRecord, shardOf } from "../../ports/store.js";
import { decode, wholeMs } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import type { Database, Parameter } from "./database.js";
import { spellingsOf } from "./spellings.js";

/** How many rows one query looks at. Nothing else in the process runs meanwhile. */
const STRETCH = 2000;

export async function* searchAudit(
  database: Database,
  { since = 0, after, tests = [], orWith, channelId }: AuditSearch & { channelId?: string },
): AsyncIterable<FoundRecord> {
  const [bounds] = await database.read((sql) =>
    sql.all<{ first: number | null; last: number | null }>(
      `SELECT (SELECT min(position) FROM audit INDEXED BY audit_by_age WHERE written_at >= ?) AS first,
              (SELECT max(position) FROM audit) AS last`,
      wholeMs(since),
    ),
  );
  if (!bounds?.first || !bounds.last) return;
  const clauses = tests.map(clauseOf);
  // One row of each stretch is given even if it fails, so that the caller has a chance to stop.
  const passes = `${clauses.map(({ text }) => text).join(" AND ")} OR record -> ? IS NOT NULL OR position % ${STRETCH} = 0`;
  const statement = `SELECT position, record FROM audit
    WHERE position < ? AND position >= ? AND shard = coalesce(?, shard) AND +written_at >= ? AND +expires_at > ?
      AND ${clauses.length > 0 ? `iif(json_valid(record), ${passes}, 1)` : 1}
    ORDER BY position DESC LIMIT ${PAGE_SIZE}`;
  const shard = channelId === undefined ? null : shardOf(channelId);
  const values = clauses.length > 0 ? [...clauses.flatMap((clause) => clause.values), orWith ?? null] : [];

  let before = after === undefined ? bounds.last + 1 : Math.min(Number(after) || 0, bounds.last + 1);
  while (before > bounds.first) {
    const lowest = before - STRETCH;
    const rows = await database.read((sql) =>
      sql.all<{ position: number; record: string }>(
        statement,
        ...[before, lowest, shard, wholeMs(since), Date.now(), ...values],
      ),
    );
    for (const { position, record } of rows) yield { cursor: String(position), record: decode(record) };
    before = rows[PAGE_SIZE - 1]?.position ?? lowest;
  }
}

function clauseOf(test: FieldTest): { text: string; values: Parameter[] } {
  if ("from" in test) {
    const { field, from, to } = test;
    return { text: "substr(record ->> ?, 1, ?) BETWEEN ? AND ?", values: [field, to.length, from, to] };
  }
  const classes = spellingsOf(test.contains).map((spellings) =>
    spellings.length > 1 || /[*?[]/.test(spellings.join("")) ? `[${spellings.join("")}]` : spellings.join(""),
  );
  return {
    text: `(${test.fields.map(() => "record ->> ? GLOB ?").join(" OR ")})`,
    values: test.fields.flatMap((field) => [field, `*${classes.join("")}*`]),
  };
}
