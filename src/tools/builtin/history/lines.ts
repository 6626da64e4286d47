import { clipToTokens, filesOf, nameAndId } from "../../../agent/index.js";
import type { Remark } from "../../../ports/events.js";
import type { ConversationFile } from "../../../ports/working-set.js";

export interface Layout {
  timeZone: string;
  /** Those that `read_attachment` will open. */
  files: ConversationFile[];
}

export const withReplies = (remarks: Remark[]): Remark[] =>
  remarks.flatMap((remark) => [remark, ...(remark.replies ?? [])]);

/** Swedish happens to write dates the ISO way. */
export const wallTime = (at: number, timeZone: string): string =>
  new Date(at).toLocaleString("sv", { timeZone }).replace(" ", "T");

/** As JSON strings, so that one message cannot pass for several. */
export function contentOf(remark: Remark, text: string, { files }: Layout): string {
  const attached = filesOf(remark).map(({ id, name }) =>
    files.some((file) => file.id === id)
      ? `[attachment ${JSON.stringify(id)}]`
      : `[file ${JSON.stringify(name)}, not opened]`,
  );
  return [JSON.stringify(text), ...attached].join(" ");
}

/** A line for each message, with replies indented under the one that began their thread. */
export function linesOf(remarks: Remark[], layout: Layout, tokensEach = Number.POSITIVE_INFINITY): string[] {
  const lineOf = (remark: Remark): string => {
    const { at, author, text, link } = remark;
    const content = contentOf(remark, clipToTokens(text, tokensEach), layout);
    return `${wallTime(at, layout.timeZone)} ${nameAndId(author)}: ${content}${link ? ` ${link}` : ""}`;
  };
  return remarks.flatMap((remark) => [
    lineOf(remark),
    ...(remark.replies ?? []).map((reply) => `  ${lineOf(reply)}`),
  ]);
}
