import { isObject } from "../../ports/json.js";

/** The form of the fields of `defineTool` that shape its cards, which JavaScript does not check. */
export function cardFieldFaults({ title, preview, subject, undo }: Record<string, unknown>): string[] {
  const isOpen = (value: unknown): boolean => value === undefined || typeof value === "function";
  const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
  const isPreview = isObject(preview) && isText(preview.tool) && isObject(preview.args);
  return [
    !(isOpen(title) || isText(title)) && 'needs title to be a function, or text such as "Refund {amount}".',
    !(isOpen(preview) || isPreview) &&
      'needs preview to be a function, or a read such as { tool: "NAME", args: { id: "{order}" } }.',
    !(isOpen(subject) || (Array.isArray(subject) && subject.every(isText))) &&
      "needs subject to be a function, or an array of argument names.",
    undo !== undefined && undoFault(undo),
  ].filter((fault) => fault !== false);
}

function undoFault(undo: unknown): string | false {
  const { tool, args, withinMs = 1, ...rest }: Record<string, unknown> = isObject(undo) ? undo : {};
  if (typeof tool !== "string" || !tool || !(isObject(args) || typeof args === "function")) {
    return 'needs undo to name a write, as in { tool: "NAME", args: { id: "{result.id}" } }. args may be a function.';
  }
  const [stray] = Object.keys(rest);
  if (stray) return `has undo.${stray}, which is not read. Use tool, args and withinMs, in milliseconds.`;
  const isTime = typeof withinMs === "number" && Number.isFinite(withinMs) && withinMs > 0;
  return !isTime && "needs undo.withinMs to be a number of milliseconds above 0.";
}
