import { type Block, marginAfter, splitAtPipes } from "./blocks.js";

/** What a cut adds on each side, so that both parts read as the whole did. */
export interface Seam {
  close: string;
  reopen: string;
}

type Fence = Extract<Block, { kind: "fence" }>;

export const NO_SEAM: Seam = { close: "", reopen: "" };

export function closingOf(text: string, fence: Fence): string {
  return `\n${marginAfter(text.slice(fence.start, fence.end))}${fence.marker}`;
}

/**
 * The seam for a cut at `at`, inside this block. Undefined where one side would get a fence or a
 * header with nothing under it. What is longer than `maxLength` is left out.
 */
export function seamAt(text: string, block: Block, at: number, maxLength: number): Seam | undefined {
  const lines = text.slice(block.start, at).split("\n");
  const fits = (seam: Seam): boolean => seam.close.length + seam.reopen.length <= maxLength;
  const seams =
    block.kind === "fence"
      ? fenceSeams(text, block, at, lines)
      : block.kind === "table"
        ? tableSeams(lines)
        : [{ close: "", reopen: marginAfter(lines.at(-1) ?? "") }];
  return seams && (seams.find(fits) ?? NO_SEAM);
}

function fenceSeams(text: string, fence: Fence, at: number, lines: string[]): Seam[] | undefined {
  const [opening = "", ...body] = lines;
  const inClosingLine = fence.closed && at > text.lastIndexOf("\n", fence.end - 1);
  if (body.join("\n") === "" || inClosingLine) return undefined;
  const margin = marginAfter(opening);
  return [fence.language, ""].map((language) => ({
    close: closingOf(text, fence),
    reopen: `${margin}${fence.marker}${language}\n${body.at(-1) ? margin : ""}`,
  }));
}

function tableSeams([header = "", delimiter = "", ...rows]: string[]): Seam[] | undefined {
  if (!rows[0]) return undefined;
  const margin = marginAfter(header);
  const row = rows.at(-1) ?? "";
  // The rest of a row that is cut goes on in the column where it stopped.
  const cellsDone = splitAtPipes(row.replace(/^[ \t>]*\|/, "")).length - 1;
  const padding = row ? `${margin}| ${"| ".repeat(cellsDone)}` : "";
  return [{ close: "", reopen: `${margin}${header.slice(margin.length)}\n${delimiter}\n${padding}` }];
}
