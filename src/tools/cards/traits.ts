import { messageOf } from "../../ports/errors.js";
import { type Json, type JsonObject, valueAt } from "../../ports/json.js";
import { DEFAULT_UNDO_MS, type LinkedCall, type ToolSettings } from "../../ports/settings.js";
import type { Invocation, ToolTraits, Undo } from "../../ports/tools.js";
import type { ToolAttachment } from "../define-tool.js";
import { dataIn } from "./results.js";
import { fillArguments, fillTitle } from "./templates.js";

/** What a card takes from a tool's author, in the form that settings have. A function stands for a template. */
export interface CardParts {
  title?: string | ((args: JsonObject) => string);
  preview?:
    | LinkedCall
    | ((invocation: Invocation & { attachments: ToolAttachment[] }, signal: AbortSignal) => unknown);
  subject?: string[] | ((args: JsonObject) => Json);
  undo?: {
    tool: string;
    args: JsonObject | ((args: JsonObject, result: unknown) => JsonObject);
    withinMs?: number;
  };
}

/** The operator's settings win over the author's. */
export function cardPartsOf(own: CardParts, settings: ToolSettings): CardParts {
  const { title = own.title, preview = own.preview, subject = own.subject, undo = own.undo } = settings;
  return { title, preview, subject, undo };
}

/** Functions get copies, so that they cannot alter what is approved. */
export function cardTraits({
  title,
  preview,
  subject,
}: CardParts): Pick<ToolTraits, "title" | "subject" | "hasPreview" | "previewTool"> {
  const titleOf = (args: JsonObject): string | undefined => {
    try {
      return typeof title === "function"
        ? String(title(structuredClone(args)))
        : title && fillTitle(title, args);
    } catch {
      // The card then has the tool's summary, and all of the arguments still.
      return undefined;
    }
  };
  const subjectOf = (args: JsonObject): Json =>
    typeof subject === "function"
      ? subject(structuredClone(args))
      : (subject ?? []).map((path) => valueAt(args, path.split(".")) ?? null);
  const hasSubject = typeof subject === "function" || !!subject?.length;
  return {
    title: titleOf,
    hasPreview: preview !== undefined,
    previewTool: typeof preview === "object" ? preview.tool : undefined,
    ...(hasSubject && { subject: subjectOf }),
  };
}

/** Written as JSON, it would pass for a long number with all its digits. */
function refuseRounded(_key: string, value: unknown): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new Error("a number is too large to keep every digit");
}

/** Never throws, since the write has succeeded either way. */
export function undoOf(
  { undo }: CardParts,
  args: JsonObject,
  value: unknown,
  text: string,
): Undo | undefined {
  if (!undo) return undefined;
  const { tool, withinMs = DEFAULT_UNDO_MS } = undo;
  try {
    const filled =
      typeof undo.args === "function"
        ? undo.args(structuredClone(args), value)
        : fillArguments(undo.args, args, dataIn(text)?.data ?? text);
    return { tool, args: JSON.parse(JSON.stringify(filled, refuseRounded)), withinMs };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
