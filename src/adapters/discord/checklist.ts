import type { Checklist } from "../../ports/content.js";
import { splitMarkdown } from "../../util/markdown/split.js";
import { clip } from "../../util/text.js";
import { escapeText, toDiscordMarkdown } from "./dialect.js";

const ICONS = { pending: "⬜", running: "▶️", waiting: "⏸️", done: "✅", failed: "❌", skipped: "⏭️" };
/** Rewriting for Discord can lengthen Markdown: a table is padded. */
const MAX_CLOSING_LENGTH = 500;

/** The largest checklist fits whole. Only where escapes push it past `room` are its longest steps cut. */
export function checklistText({ title, steps, markdown }: Checklist, room: number): string {
  const [closing] = splitMarkdown(toDiscordMarkdown(markdown), MAX_CLOSING_LENGTH);
  const heading = title.trim() && `**${escapeText(title)}**`;
  for (let length = Math.max(...steps.map((step) => step.title.length)); ; length -= 1) {
    const lines = steps.map(
      (step) =>
        `${ICONS[step.status]} ${escapeText(clip(step.title, length))}${step.note ? ` (${step.note})` : ""}`,
    );
    const text = [heading, ...lines, closing].filter(Boolean).join("\n");
    if (text.length <= room || length <= 1) return text;
  }
}
