import type { MessageEvent, Remark } from "../../ports/events.js";
import { appsAmong } from "../guard/exposure.js";
import { LIMITS } from "../limits.js";
import { quoteRemark, quoteRemarks } from "../memory/quote.js";
import { filesOf } from "../memory/working-set.js";
import type { Context } from "../runtime/events.js";

/** The first remark is what the rest are about. */
export function contextOf(remarks: Remark[], tokens: number): Context | undefined {
  const text = quoteRemarks(remarks, tokens);
  return text === undefined ? undefined : withFiles(text, remarks.slice(0, 1), remarks.slice(1));
}

/** The message that this one replies to, and those that it shows. */
export function surroundingsOf({ repliedTo, embeds = [] }: MessageEvent, tokens: number): Context {
  const remarks = [...(repliedTo ? [repliedTo] : []), ...embeds.slice(0, LIMITS.attachmentsPerMessage)];
  const quoted = remarks.map((remark) =>
    quoteRemark(remark, tokens / remarks.length, {
      role: remark === repliedTo ? "the message above replies to this" : "shown in the message above",
    }),
  );
  return withFiles(quoted.join("\n"), remarks, []);
}

function withFiles(text: string, main: Remark[], others: Remark[]): Context {
  const files = main.flatMap(filesOf).slice(0, LIMITS.attachmentsPerMessage);
  return {
    text,
    exposure: appsAmong([...main, ...others]),
    // Last, since the working set keeps the latest.
    files: [...others.flatMap(filesOf).slice(-LIMITS.attachmentsPerMessage / 2), ...files],
    pictures: files.filter(({ mimeType }) => mimeType.startsWith("image/")).slice(0, LIMITS.imagesPerTurn),
  };
}
