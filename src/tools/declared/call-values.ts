import type { ToolContext } from "../define-tool.js";
import type { Arguments } from "./fill.js";

// People choose their own names, and a call cannot be corrected for one. So where an argument would be
// refused, these values are made safe instead.

/** Stands in while a call is only rehearsed. */
export const SAMPLE_CALL_VALUES = callValuesOf({ callId: "a", requester: { id: "a", name: "a" } });

/** Each is one line of text, and never empty. */
export function callValuesOf({ callId, requester }: Pick<ToolContext, "callId" | "requester">): Arguments {
  return {
    "call.id": callId,
    "requester.id": asLine(requester.id),
    "requester.name": asLine(requester.name),
  };
}

function asLine(text: string): string {
  const line = text.replace(/\p{Surrogate}/gu, "\uFFFD").replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ");
  return line.trim() || "_";
}

/** Percent-encodes all but plain words, so also the quotes, commas and semicolons that structure a header. */
export function forHeader(value: string): string {
  return value.replace(/[^\w .:@-]/gu, encodeURIComponent);
}

export function forPath(value: string): string {
  return encodeURIComponent(value.replace(/[/\\]/g, "_").replace(/^(?=\.{0,2}\s*(;|$))/, "_"));
}

export function forStartOfArgument(value: string): string {
  return value.replace(/^(?=[-@+])/, "_");
}
