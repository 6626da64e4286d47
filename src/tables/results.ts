import type { Blobs } from "../ports/blobs.js";
import { RefusedError } from "../ports/errors.js";
import type { Table } from "../ports/working-set.js";
import { delimitedIn } from "./delimited.js";
import { headingOf } from "./describe.js";
import { asNotes, doubtsOf } from "./doubts.js";
import { byName, keepTable } from "./kept.js";
import { tableName } from "./names.js";
import { outlineOf, pack } from "./packing.js";
import { apart, type JobOptions } from "./process/apart.js";
import type { Column, PackedTable } from "./table.js";

/** A result up to this long is read in a few milliseconds, and is not worth starting a process for. */
const INLINE_CHARACTERS = 30_000;
const MOST_CHARACTERS = 25_000_000;
const LIST_OF_RECORDS = /\[\s*\{\s*"/;
/** What a no-code tool puts in place of the middle of an answer that is too long. */
const CUT = /^\[About .* over the limit, and not kept\.\]$/m;

/** Makes a table of a tool's result, if that is a list of records or CSV. */
export async function keepRecords(
  { tool, text, outside }: { tool: string; text: string; outside: string[] | undefined },
  blobs: Blobs,
  options: JobOptions,
): Promise<{ table: Table; description: string } | undefined> {
  const csv = delimitedIn(text);
  if (csv === undefined && !LIST_OF_RECORDS.test(text)) return undefined;
  if (CUT.test(text))
    throw new RefusedError(
      "It was cut at the size limit, so rows are missing. Ask for fewer, or a page at a time.",
    );
  if (text.length > MOST_CHARACTERS)
    throw new RefusedError(`It is over the limit of ${MOST_CHARACTERS / 1e6} million characters.`);
  const packed = csv === undefined ? await ofJson(text, options) : await ofCsv(csv, options);
  if (!packed) return undefined;
  const name = tableName(tool);
  const table = await keepTable(name, packed.bytes, blobs, outside);
  const heading = `${headingOf(name, packed.outline)}. After another call of this tool, it is ${table.id}.`;
  return { table, description: [heading, ...asNotes(doubtsOf(packed.outline))].join("\n") };
}

async function ofJson(text: string, options: JobOptions): Promise<PackedTable | undefined> {
  if (text.length <= INLINE_CHARACTERS) return (await import("./read/records.js")).readRecords(text);
  const packed = await apart("readRecords", text, options);
  if (packed) return packed;
  throw new RefusedError("It is not one whole JSON value with a list of records in its first two levels.");
}

async function ofCsv(text: string, options: JobOptions): Promise<PackedTable | undefined> {
  return (await apart("readFile", { name: "The result", bytes: Buffer.from(text) }, options))[0];
}

/** After a result that makes no table, the tool's name must not answer with an earlier call's rows. */
export async function emptyEarlier(
  tool: string,
  tables: Table[] | undefined,
  blobs: Blobs,
): Promise<{ table: Table; description: string } | undefined> {
  const name = tableName(tool);
  const earlier = byName(tables).get(name);
  if (!earlier) return undefined;
  const was = await blobs.get(earlier.blob).then(outlineOf, () => undefined);
  const description = `Table ${name} is empty, as the latest result of ${tool} made no table.`;
  if (was?.rowCount === 0) return { table: earlier, description };
  const columns: Column[] = (was?.columns ?? [{ name: "column_1", type: "text" as const }]).map(
    ({ name, type }) => ({ name, type, doubts: [] }),
  );
  const doubt = `${description} The earlier rows are in ${earlier.id}.`;
  const bytes = pack({ columns, rowCount: 0, sample: [], remarks: [], doubts: [doubt] }, []);
  return { table: await keepTable(name, bytes, blobs, earlier.outside), description: doubt };
}
