import { z } from "zod";
import { drawApart } from "../../charts/apart.js";
import { CHART_TYPES, MOST_ROWS, type Plot, plotOf } from "../../charts/plot.js";
import type { Tables } from "../../ports/tables.js";
import { asNotes } from "../../tables/doubts.js";
import { clip, headOf } from "../../util/text.js";
import { plural } from "../../util/wording.js";
import { builtin, type Definition } from "../definitions.js";
import { safeName } from "../results/files.js";
import { ToolFile } from "../results/tool-file.js";

const MOST_NAMED_CHARACTERS = 30;

export function chartTool(tables: Tables): Definition {
  return builtin({
    name: "chart",
    summary: "Draw a chart from tables.",
    description:
      "Post a chart of a SELECT on the tables. Select a label and then one or more numbers, or label, series, value. Column names label the axes.",
    schema: z.object({ sql: z.string(), type: z.enum(CHART_TYPES), title: z.string().max(200) }),
    notForHelpers: true,
    isOffered: (scope) => tables.hasAny(scope),
    async run({ sql, type, title }, run, signal) {
      const rows = await tables.query(sql, run, { mostRows: MOST_ROWS, signal });
      const { plot, notes } = plotOf(rows, type, title);
      const { png, missing, isShortened, isThinned } = await drawApart(plot, signal);
      const account = [
        describe(plot),
        ...asNotes(rows.doubts ?? []),
        ...notes,
        isThinned && "Every point is drawn, but the axis has room for only some of the labels.",
        isShortened && "Text that was too long ends in an ellipsis.",
        missing.length > 0 &&
          `I have no font for ${plural(missing.length, "character")}, drawn as boxes: ${missing.slice(0, MOST_NAMED_CHARACTERS).join(" ")}. Say so, or draw it again with other labels.`,
      ];
      const name = safeName(headOf(plot.title, 60)).replace(/^[_.]+|[_.]+$/g, "") || "chart";
      return {
        value: [account.filter(Boolean).join("\n"), new ToolFile(`${name}.png`, png)],
        outside: rows.outside,
      };
    },
  });
}

/** Enough for a model that cannot see pictures to say what this one shows. */
function describe({ type, labels, series }: Plot): string {
  const quote = (text = ""): string => JSON.stringify(clip(text, 60));
  const ranges = series.map(({ name, values }) => {
    const numbers = values.filter((value) => value !== null);
    if (numbers.length === 0) return `${quote(name)}: no values.`;
    const at = (value: number): string =>
      `${Number(value.toPrecision(15))} at ${quote(labels[values.indexOf(value)])}`;
    return `${quote(name)}: highest ${at(Math.max(...numbers))}, lowest ${at(Math.min(...numbers))}.`;
  });
  const span = `${plural(labels.length, "label")}, from ${quote(labels[0])} to ${quote(labels.at(-1))}`;
  return [`Drew ${type === "area" ? "an" : "a"} ${type} chart of ${span}.`, ...ranges].join("\n");
}
