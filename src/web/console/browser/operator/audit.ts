import { query } from "../api.js";
import { el } from "../dom.js";
import { words } from "../format.js";
import { badge, field, placeholder, time } from "../pieces.js";
import type { Route } from "../routes.js";
import { type AuditRow, historyOf, linksOf, withUndoLinks } from "./audit-notes.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import type { AuditRecord, CALL_OUTCOMES } from "./wire.js";

const OUTCOMES: typeof CALL_OUTCOMES = [
  "ok",
  "failed",
  "invalid",
  "rate_limited",
  "denied",
  "withdrawn",
  "expired",
  "skipped",
  "cancelled",
  "confirmed",
  "unknown",
];

export function auditView({ signal }: Route): HTMLElement {
  const tool = el("input", { type: "search", placeholder: "Name or glob", autocapitalize: "off" });
  const outcome = el(
    "select",
    {},
    el("option", { value: "" }, "Any"),
    OUTCOMES.map((value) => el("option", { value }, words(value))),
  );
  const show = table<AuditRow>(
    (record) => `${record.callId} ${record.outcome} ${record.endedAt}`,
    {
      Ended: ({ endedAt }) => time(endedAt),
      Tool: (record) => [
        el(
          "details",
          { class: "call" },
          el(
            "summary",
            {},
            el("code", {}, record.tool),
            " ",
            record.effect === "write" && badge("write"),
            record.title && el("p", {}, record.title),
          ),
          el("pre", {}, JSON.stringify(record.arguments, null, 2)),
          historyOf(record),
        ),
        linksOf(record),
      ],
      Outcome: (record) => badge(record.outcome),
      Requester: ({ requester }) => requester.name,
      "Decided by": ({ approvers, decidedBy }) =>
        (decidedBy ? [decidedBy] : approvers).map(({ name }) => name).join(", "),
      Channel: ({ platform, channel, channelName }) =>
        `${platform} / ${channelName ? `#${channelName}` : channel}`,
    },
    placeholder("No tool calls found", "Each call is recorded here when it ends."),
  );
  const list = live<{ records: AuditRecord[] }>(
    signal,
    () => `audit${query({ limit: "100", tool: tool.value.trim(), outcome: outcome.value })}`,
    ({ records }) => show(withUndoLinks(records)),
  );
  const filters = el(
    "search",
    { class: "filters", oninput: list.refresh },
    field("Tool", tool),
    field("Outcome", outcome),
  );
  return page(
    "Audit log",
    "The latest 100 tool calls. Open a tool to see its arguments, votes and edits.",
    filters,
    list.element,
  );
}
