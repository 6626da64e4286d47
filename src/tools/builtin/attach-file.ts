import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { asNotes } from "../../tables/doubts.js";
import type { TableQueries } from "../../tables/index.js";
import { writeRows } from "../../tables/write.js";
import { plural } from "../../util/wording.js";
import { builtin, type Definition } from "../definitions.js";
import { safeName } from "../results/files.js";
import { ToolFile } from "../results/tool-file.js";

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const cells = z.array(z.array(z.union([z.string(), z.number(), z.boolean(), z.null()])));

export function attachFile(tables: Pick<TableQueries, "hasAny" | "toFile">): Definition {
  return builtin({
    name: "attach_file",
    notForHelpers: true,
    summary: "Make a CSV, Excel or text file to download.",
    description: "Attach rows as .csv or .xlsx, or text as .txt, .md or .json.",
    schema: z.object({
      name: z.string().max(80),
      sql: z.string().optional().describe("A SELECT on the tables, instead of retyping their rows"),
      rows: z.array(z.array(z.unknown())).optional(),
      text: z.string().optional(),
    }),
    hides: { parameter: "sql", unless: (scope) => tables.hasAny(scope) },
    async run({ name: asked, sql, rows, text }, run, signal) {
      const name = safeName(asked);
      const ending = /.\.(csv|xlsx|txt|md|json)$/i.exec(name)?.[1]?.toLowerCase();
      if (!ending) throw new RefusedError("The name must end in .csv, .xlsx, .txt, .md or .json.");
      if (ending !== "csv" && ending !== "xlsx") {
        if (!text) throw new RefusedError("That kind of file is made from text.");
        return { value: new ToolFile(name, text) };
      }
      const mimeType = ending === "xlsx" ? XLSX : "text/csv";
      if (sql && rows?.length) throw new RefusedError("Give sql or rows, not both.");
      if (sql) {
        const { bytes, rowCount, doubts, outside } = await tables.toFile(sql, ending, run, signal);
        const account = [`The query gave ${plural(rowCount, "row")}.`, ...asNotes(doubts)].join("\n");
        return {
          value: [account, new ToolFile(name, bytes, mimeType)],
          outside: outside.length > 0 ? outside : undefined,
        };
      }
      if (!rows)
        throw new RefusedError(`A .${ending} is made from ${tables.hasAny(run) ? "sql or " : ""}rows.`);
      const checked = cells.safeParse(rows);
      if (!checked.success) throw new RefusedError("Each cell must be text, a number, true, false or null.");
      return { value: new ToolFile(name, await writeRows(checked.data, ending), mimeType) };
    },
  });
}
