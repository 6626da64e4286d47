/** The part of the shared index that one process, and one place, may see. */
export interface View {
  /** The version of each entry on this process's shelf, by path. */
  shelf: Map<string, string>;
  /** From `closedFolders`. */
  closed: string[];
}

/** With `IS_VISIBLE`, takes the first two parameters, which `bind` supplies. */
export const WITH_VIEW = `WITH
  shelf AS MATERIALIZED (SELECT value ->> 0 AS path, value ->> 1 AS version FROM json_each(?1)),
  closed AS MATERIALIZED (SELECT value AS mark FROM json_each(?2))`;

/**
 * An entry on the shelf takes the place of the file, unless it removed a content that has since changed.
 * An upload is as restricted as the file that it replaces, which links may put in further folders.
 */
export const IS_VISIBLE = `
  CASE WHEN d.version != '' THEN d.version IN (SELECT version FROM shelf)
  ELSE d.path NOT IN (SELECT path FROM shelf) OR EXISTS (
    SELECT 1 FROM documents entry JOIN shelf USING (path, version) WHERE entry.path = d.path AND hides != d.hash)
  END
  AND NOT EXISTS (
    SELECT 1 FROM closed CROSS JOIN documents twin WHERE twin.path = d.path AND instr(twin.scope || '/', mark))`;

export function bind({ shelf, closed }: View): string[] {
  return [JSON.stringify([...shelf]), JSON.stringify(closed)];
}
