import type { RichTextBlock } from "@slack/types";
import type { Checklist } from "../../ports/content.js";
import { oneLine } from "../../util/text.js";
import { inertText } from "./escape.js";

const MARKS: Record<Checklist["steps"][number]["status"], string> = {
  pending: "⬜",
  running: "⏳",
  waiting: "⏸️",
  done: "✅",
  failed: "❌",
  skipped: "⏭️",
};

/** Not Slack's plan block, which is reported to draw a step that has not run as an error, and to fold at each edit. */
export function checklistBlock({ title, steps }: Checklist): RichTextBlock {
  const lines = steps.map(
    (step) => `\n${MARKS[step.status]} ${lineOf(step.title)} (${step.note ?? step.status})`,
  );
  const elements = [
    { type: "text" as const, text: lineOf(title), style: { bold: true } },
    { type: "text" as const, text: lines.join("") },
  ];
  return { type: "rich_text", elements: [{ type: "rich_text_section", elements }] };
}

function lineOf(title: string): string {
  return inertText(oneLine(title)) || "…";
}
