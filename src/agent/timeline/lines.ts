import { ASK_USER, PLAN } from "../../ports/tools.js";
import { bullets, code, duration, literal } from "../../util/wording.js";
import type { CallOutcome } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import type { Turn } from "../turn/state.js";

const MOST_LINES = 12;

const ENDINGS: Record<CallOutcome, string> = {
  ok: "done",
  confirmed: "done",
  failed: "failed",
  unknown: "may have run",
  denied: "denied",
  rate_limited: "not run, over its rate limit",
  expired: "not run, its card expired",
  withdrawn: "withdrawn",
  cancelled: "cancelled",
  skipped: "not run",
  invalid: "not run",
};

/** A question has its card, and a step its checklist, which has no room for a tool's own words. */
export function isOnTimeline({ plan }: Turn, { id, tool, progress, result }: Call): boolean {
  if (tool === PLAN || tool === ASK_USER || result?.outcome === "invalid") return false;
  return progress?.words !== undefined || !plan?.steps.some(({ callId }) => callId === id);
}

/** Like calls share a line. Empty if there is nothing to tell. */
export function describeWork(turn: Turn): string {
  const open = turn.calls.filter((call) => call.state !== "done" && isOnTimeline(turn, call));
  const alike = new Map<string, Call[]>();
  for (const call of open) {
    const key = `${call.tool} ${call.interaction?.kind}`;
    alike.set(key, [...(alike.get(key) ?? []), call]);
  }
  const lines = [
    ...(turn.timeline?.ended ?? []).map(({ tool, outcome, count }) => line(tool, count, ENDINGS[outcome])),
    ...[...alike.values()].map((calls) => line(calls[0]?.tool ?? "", calls.length, standingOf(calls))),
  ];
  const earlier = lines.length - MOST_LINES;
  return bullets(earlier > 1 ? [`and ${earlier} earlier lines`, ...lines.slice(earlier)] : lines);
}

const line = (tool: string, count: number, words: string): string =>
  `${code(tool)}${count > 1 ? ` ×${count}` : ""}: ${words}`;

function standingOf(calls: Call[]): string {
  const kind = calls[0]?.interaction?.kind;
  if (kind) return kind === "approval" ? "waits for approval" : "waits for an answer";
  if (calls.every(({ effect, state }) => effect === "write" && state !== "started")) return "queued";
  const reports = calls.flatMap(({ progress }) => progress ?? []);
  if (reports.length === 0) return "under way…";
  const words = reports.findLast((report) => report.words)?.words;
  const longest = Math.max(...reports.map(({ elapsedMs }) => elapsedMs));
  return `running for ${duration(longest)}${words ? ` (${literal(words)})` : "…"}`;
}
