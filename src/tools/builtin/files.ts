import { z } from "zod";
import type { Attachments } from "../../agent/index.js";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { READ_ATTACHMENT } from "../../ports/tools.js";
import type { ConversationFile, WorkingSet } from "../../ports/working-set.js";
import { builtin, type Definition } from "../definitions.js";
import { safeName } from "../results/files.js";
import { ToolFile } from "../results/tool-file.js";
import { inParts, partNumber } from "./parts.js";

/** By id, or else the latest with that name. */
export function fileOn({ files }: WorkingSet, id: string): ConversationFile {
  const file = files.find((each) => each.id === id) ?? files.findLast((each) => each.name === id);
  if (!file) {
    throw new RefusedError(
      `There is no such attachment here. There are: ${files.map((each) => each.id).join(", ") || "none"}.`,
    );
  }
  return file;
}

export function readAttachment(attachments: Attachments): Definition {
  async function textOf(
    file: ConversationFile,
    download: () => Promise<Uint8Array>,
    signal: AbortSignal,
  ): Promise<string> {
    const [{ isReadable, toText }, { readApart }] = await Promise.all([
      import("../../knowledge/readers/index.js"),
      import("../../knowledge/readers/apart.js"),
    ]);
    if (!isReadable(file.name, file.mimeType)) {
      throw new RefusedError("I can read text, CSV, PDF, DOCX, PPTX and XLSX files, and look at images.");
    }
    return toText(await readApart(file.name, await download(), file.mimeType, signal));
  }

  return builtin({
    name: READ_ATTACHMENT,
    summary: "Read an attached file.",
    tier: "bookkeeping",
    description: "Read on in an attached file, or look at an attached image again.",
    schema: z.object({ id: z.string(), part: partNumber }),
    isOffered: ({ workingSet }) => workingSet.files.length > 0,
    trusted: false,
    sourceOf: ({ id }) => `the attachment ${String(id).replace(/^\w+\//, "")}`,
    async run({ id, part }, { place, workingSet, resultTokens }, signal) {
      const file = fileOn(workingSet, id);
      try {
        if (file.mimeType.startsWith("image/")) {
          await attachments.image(place, file, signal);
          return { value: "It is an image, shown below.", imageIds: [file.id] };
        }
        const text = await textOf(file, () => attachments.download(place, file, signal), signal);
        return { value: part ? inParts(text, part, resultTokens) : text };
      } catch (error) {
        const reason = messageOf(error);
        throw new RefusedError(
          reason.startsWith(file.name) ? reason : `I couldn't read ${file.name}. ${reason}`,
        );
      }
    },
  });
}

const cell = z.union([z.string(), z.number(), z.boolean(), z.null()]);

export const attachFile = builtin({
  name: "attach_file",
  notForHelpers: true,
  summary: "Make a CSV or text file to download.",
  description: "Attach a .csv made from rows, or a .txt, .md or .json from text.",
  schema: z.object({
    name: z.string().max(80),
    rows: z.array(z.array(z.unknown())).optional(),
    text: z.string().optional(),
  }),
  run({ name: asked, rows, text }) {
    const name = safeName(asked);
    const isCsv = /.\.csv$/i.test(name);
    if (!isCsv && !/.\.(txt|md|json)$/i.test(name)) {
      throw new RefusedError("The name must end in .csv, .txt, .md or .json.");
    }
    const content = isCsv ? rows && toCsv(rows) : text;
    if (!content) {
      throw new RefusedError(isCsv ? "A .csv is made from rows." : "That kind of file is made from text.");
    }
    return { value: new ToolFile(name, content) };
  },
});

/** The byte-order mark makes Excel read it as UTF-8. */
function toCsv(rows: unknown[][]): string {
  const cells = z.array(z.array(cell)).safeParse(rows);
  if (!cells.success) throw new RefusedError("Each cell must be text, a number, true, false or null.");
  return `\ufeff${cells.data.map((row) => `${row.map(toField).join(",")}\r\n`).join("")}`;
}

const LOOKS_LIKE_NUMBER_OR_DATE =
  /^(0\d+|\d{12,}|\d+e[+-]?\d+|\d{1,2}[-/]\d{1,4}|(jan|feb|mar|march|apr|may|jun|jul|aug|sept?|oct|nov|dec)-?\d{1,2})$/i;

/**
 * With semicolons as the separator, a spreadsheet starts a new cell inside our quotes. A list's "- item" is
 * spared, unless it could call a function, a program or another sheet.
 */
const INNER_FORMULA = /[;\t\r\n](?:[^\S\t\r\n]|")*(?=[=@＝＠]|[+\-＋－](?:\S|.*[(|!]))/g;

/** An apostrophe keeps a spreadsheet from running text as a formula, or making a number or a date of a code. */
function toField(value: z.output<typeof cell>): string {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(value) && !/^-\d+(\.\d+)?$/.test(value);
  const isMisread = LOOKS_LIKE_NUMBER_OR_DATE.test(value);
  const guarded = value.replace(INNER_FORMULA, "$&'");
  return `"${isFormula || isMisread ? "'" : ""}${guarded.replaceAll('"', '""')}"`;
}
