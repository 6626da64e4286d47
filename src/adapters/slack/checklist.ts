import type { KnownBlock, RichTextBlock, TaskCardBlock } from "@slack/types";
import type { Checklist } from "../../ports/content.js";
import { oneLine } from "../../util/text.js";
import { inertText } from "./escape.js";

type Item = Checklist["steps"][number];

/** Slack's tasks have four states. A note tells apart the two that it lacks. */
const LOOKS: Record<Item["status"], { status: TaskCardBlock["status"]; note?: string; mark: string }> = {
  pending: { status: "pending", mark: "⬜" },
  running: { status: "in_progress", mark: "⏳" },
  waiting: { status: "pending", note: "Waiting", mark: "⏸️" },
  done: { status: "complete", mark: "✅" },
  failed: { status: "error", mark: "❌" },
  skipped: { status: "pending", note: "Skipped", mark: "⏭️" },
};

export function planBlock({ title, steps }: Checklist): KnownBlock {
  return { type: "plan", title: lineOf(title), tasks: steps.map(taskOf) };
}

/** For a workspace that does not take plan blocks. */
export function plainChecklist({ title, steps }: Checklist): KnownBlock {
  const lines = steps.map((step) => `${LOOKS[step.status].mark} ${lineOf(step.title)} (${step.status})`);
  return richText([lineOf(title), ...lines].join("\n"));
}

function taskOf(step: Item, index: number): TaskCardBlock {
  const { status, note } = LOOKS[step.status];
  const details = note && { details: richText(note) };
  return { type: "task_card", task_id: `step_${index}`, title: lineOf(step.title), status, ...details };
}

function lineOf(title: string): string {
  return inertText(oneLine(title)) || "…";
}

function richText(text: string): RichTextBlock {
  return { type: "rich_text", elements: [{ type: "rich_text_section", elements: [{ type: "text", text }] }] };
}
