import { asText, isObject, type Json, valueAt } from "../../ports/json.js";
import type { ApprovalRule } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import type { Requested } from "../approvals/open-cards.js";
import { asNumber, meets } from "../approvals/policy.js";
import type { Call } from "../calls/state.js";
import { digest } from "../ids.js";

// A claim's key is a digest of what makes calls alike, so that the store holds no arguments.

/** Equal for the same tool, account and arguments, in any order of keys. */
export function repeatKey({ tool, args, owner }: Call): string {
  return keyFor("repeat", tool, owner ? [owner, args] : args);
}

export function subjectKey({ tool, args }: Call, traits: ToolTraits | undefined): string | undefined {
  return traits?.subject && keyFor("subject", tool, traits.subject(args));
}

/** For the calls that have run for a subject. */
export function alikeKey({ tool, args }: Call, traits: ToolTraits | undefined): string | undefined {
  return traits?.subject && keyFor("alike", tool, traits.subject(args));
}

/** Rules that differ only in their bounds and policies share a total. */
export function totalKey({ when, whenTotal }: ApprovalRule, { turn, call }: Requested): string {
  const { of = [], by = [], byRequester, withinMs = 0 } = whenTotal ?? {};
  const group = by.map((path) => [path, valueAt(call.args, path) ?? null]);
  return keyFor("total", call.tool, [
    JSON.stringify(when),
    of,
    group,
    byRequester ? turn.requester.id : null,
    withinMs,
  ]);
}

/** The totals that a call adds to. A negative amount counts as none, or it would make room for others. */
export function totalsOf(
  requested: Requested,
  traits: ToolTraits | undefined,
): Map<string, { amount: number; windowMs: number }> {
  const { args } = requested.call;
  const totals = new Map<string, { amount: number; windowMs: number }>();
  for (const rule of traits?.approval ?? []) {
    if (!rule.whenTotal || !meets(args, rule)) continue;
    const { of, withinMs } = rule.whenTotal;
    const amount = of ? Math.max(asNumber(valueAt(args, of)) || 0, 0) : 1;
    totals.set(totalKey(rule, requested), { amount, windowMs: withinMs });
  }
  return totals;
}

/** Shaped like a conversation's id, since the store keeps a key's claims as it keeps a conversation. */
function keyFor(kind: string, tool: string, value: Json): string {
  const text = JSON.stringify(canonical(value));
  // Many systems take `ORD-5` for `ord-5`, and taking two things for one only asks more often.
  return `${digest([kind, tool, kind === "repeat" ? text : text.toLowerCase()], 32)}-claims`;
}

/** `4521`, `"4521"` and `" 4521"` are the same order. */
function canonical(value: Json): Json {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isObject(value)) return asText(value).trim();
  return Object.keys(value)
    .sort()
    .map((key) => [key, canonical(value[key] ?? null)]);
}
