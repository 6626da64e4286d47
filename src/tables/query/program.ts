import type Libsql from "libsql";
import { RefusedError } from "../../ports/errors.js";
import { ONLY_SELECT } from "./statement.js";

/** libsql also has `readfile`, `writefile` and `fsdir`, so whatever is not listed is refused. */
const FUNCTIONS = new Set(
  `abs char coalesce concat concat_ws format glob hex ifnull iif instr length like likelihood likely lower ltrim max min
  nullif octet_length printf quote random randomblob replace round rtrim sign soundex substr substring trim typeof unhex
  unicode unlikely upper zeroblob regexp regexpi reverse proper padl padr leftstr rightstr charindex
  avg count group_concat string_agg sum total median mode stdev variance lower_quartile upper_quartile
  row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value
  date time datetime julianday unixepoch strftime timediff current_date current_time current_timestamp
  acos asin atan atan2 ceil ceiling cos degrees exp floor ln log log10 pi power radians sin sqrt square tan
  -> ->> json json_array json_array_length json_extract json_group_array json_group_object json_insert json_object
  json_patch json_quote json_remove json_replace json_set json_type json_valid`.split(/\s+/),
);
const TABLE_FUNCTIONS = ["json_each('[]')", "json_tree('[]')", "generate_series(1, 1)"];
const CALLS = /^(Function|PureFunc|Agg)/;
const WRITES = /^(OpenWrite|VUpdate|Clear|Destroy)$/;

type Step = { opcode: string; p4: string | null };

/** Looks at what SQLite has compiled, which no way of spelling a name can disguise. */
export function checkProgram(db: Libsql.Database, sql: string): void {
  const stepsOf = (statement: string): Step[] => db.prepare(`EXPLAIN ${statement}`).all([]) as Step[];
  const steps = stepsOf(sql);
  // A virtual table shows only as its address.
  const harmless = stepsOf(`SELECT * FROM ${TABLE_FUNCTIONS.join(", ")}`).filter(
    ({ opcode }) => opcode === "VOpen",
  );
  for (const { opcode, p4 } of steps) {
    const name = p4?.replace(/\(.*/, "").toLowerCase() ?? "";
    if (WRITES.test(opcode)) throw new RefusedError(ONLY_SELECT);
    if (CALLS.test(opcode) && !FUNCTIONS.has(name))
      throw new RefusedError(`The function ${name} is not available.`);
    if (opcode === "VOpen" && !harmless.some((step) => step.p4 === p4)) {
      throw new Error("Only these tables, json_each, json_tree and generate_series can be read");
    }
  }
}
