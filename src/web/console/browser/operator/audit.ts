import { getFile } from "../api.js";
import { type Child, el } from "../dom.js";
import { capitalized, messageOf, words } from "../format.js";
import { badge, placeholder, problemLine } from "../pieces.js";
import type { Route } from "../routes.js";
import { argumentList, fullTime, muted } from "./cells.js";
import { Filters, PERIOD } from "./filters.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import type { Audit, AuditRecord, CALL_OUTCOMES } from "./wire.js";

const REFRESH_MS = 5000;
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

type Row = { record: AuditRecord; notes: string[] };

export function auditView(route: Route): HTMLElement {
  const filters = new Filters(route, {
    tool: { label: "Tool", type: "name" },
    user: { label: "Requester", type: "name" },
    approver: { label: "Approver", type: "name" },
    channel: { label: "Channel", type: "name" },
    outcome: {
      label: "Outcome",
      options: { "": "Any", ...Object.fromEntries(OUTCOMES.map((each) => [each, capitalized(words(each))])) },
    },
    ...PERIOD,
  });
  const show = table<Row>(
    ({ record }) => `${record.callId} ${record.outcome} ${record.endedAt}`,
    {
      Ended: ({ record }) => fullTime(record.endedAt),
      Call: describeCall,
      Outcome: ({ record }) => badge(record.outcome),
      Requester: ({ record: { requester } }) => filters.narrowing("user", requester.id, requester.name),
      Approvers: ({ record }) =>
        record.approvers.map(({ id, name }, index) => [
          index > 0 && ", ",
          filters.narrowing("approver", id, name),
        ]),
      Channel: ({ record: { platform, channel, channelName } }) =>
        filters.narrowing("channel", channel, `${platform} / ${channelName ? `#${channelName}` : channel}`),
    },
    placeholder("No tool calls found", "Each call is recorded here when it ends."),
  );
  const list = live<Audit>({
    signal: route.signal,
    path: () => `audit${filters.query({ limit: "50" })}`,
    // A search may read the whole log.
    everyMs: () => (filters.isPlain ? REFRESH_MS : undefined),
    render: ({ records, notes, next }) =>
      show(
        records.map((record, index) => ({ record, notes: notes[index] ?? [] })),
        filters.pager(next),
      ),
  });
  const problem = problemLine();
  const downloads = ["csv", "json"].map((format) =>
    downloadButton(format, () => `operator/audit${filters.query({ format, after: undefined })}`, problem),
  );
  const about = "Every tool call, newest first. A download holds all that pass the filters.";
  return page("Audit log", about, downloads, filters.form(list.refresh), problem, list.element);
}

function describeCall({ record, notes }: Row): Child {
  const { tool, effect, title, reasons, votes = [], callId } = record;
  return [
    el(
      "details",
      {},
      el(
        "summary",
        {},
        el("code", {}, tool),
        " ",
        effect === "write" && badge("write"),
        title && el("p", {}, title),
      ),
      argumentList(record.arguments),
      reasons && muted(`Why: ${reasons.join("; ")}`),
      muted("Asked ", fullTime(record.requestedAt ?? record.endedAt)),
      votes.map(({ by, vote, at }) => at && muted(`${by.name}: ${vote}, `, fullTime(at))),
      muted(`Call ${callId}`),
    ),
    notes.map((note) => muted(note.replace(/^(gave|under|undo|perhaps|decided)/, capitalized))),
  ];
}

function downloadButton(format: string, path: () => string, problem: HTMLElement): HTMLElement {
  const button = el("button", {}, `Download ${format.toUpperCase()}`);
  button.addEventListener("click", async () => {
    button.disabled = true;
    problem.textContent = "";
    try {
      const href = URL.createObjectURL(await getFile(path()));
      el("a", { href, download: `audit-${new Date().toISOString().slice(0, 10)}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      problem.textContent = `Nothing was saved. ${messageOf(error)}`;
    } finally {
      button.disabled = false;
    }
  });
  return button;
}
