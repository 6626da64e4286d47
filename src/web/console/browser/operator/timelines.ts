import { query } from "../api.js";
import { el } from "../dom.js";
import { words } from "../format.js";
import { badge, placeholder, type Tone, time } from "../pieces.js";
import type { Route } from "../routes.js";
import { placeName, prose } from "./cells.js";
import { Filters, PERIOD } from "./filters.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import { timelineView } from "./timeline.js";
import type { Requests, STATE_FILTERS } from "./wire.js";

type Request = Requests["requests"][number];

const STATES: Record<(typeof STATE_FILTERS)[number], string> = {
  unanswered: "No answer",
  failed: "Failed",
  refused: "Refused",
  undelivered: "Undelivered",
  delayed: "Delayed",
  running: "Running",
  waiting_for_input: "Waiting for input",
  waiting_for_approval: "Waiting for approval",
  completed: "Completed",
  cancelled: "Cancelled",
};
const TONES: Partial<Record<Request["state"], Tone>> = { undelivered: "bad", delayed: "warn" };

export function timelinesView(route: Route): HTMLElement {
  const chosen = route.parameters.get("id");
  if (chosen) return timelineView(chosen, route);
  const filters = new Filters(route, {
    channel: { label: "Channel", type: "name" },
    user: { label: "Person", type: "name" },
    state: { label: "State", options: { "": "Any", ...STATES } },
    ...PERIOD,
  });
  const show = table<Request>(
    ({ id }) => id,
    {
      Asked: ({ at }) => time(at),
      Where: ({ id, conversation, place }) =>
        el("a", { href: `#timelines${query({ id: conversation, request: id })}` }, placeName(place)),
      Person: ({ person }) => filters.narrowing("user", person.id, person.name),
      State: ({ state }) => badge(state, TONES[state]),
      Why: ({ state, cause, code = "", reason, delivery }) => {
        const lines = [reason ?? (state === "cancelled" && words(code)), delivery?.reason];
        return lines.map(
          (line, index) =>
            line && el("p", {}, index === 0 && cause && el("b", {}, `${CAUSES[cause]}. `), prose(line)),
        );
      },
    },
    placeholder("No requests found", "If someone has written to Errand and it is not here, see Health."),
  );
  const list = live<Requests>({
    signal: route.signal,
    path: () => `requests${filters.query()}`,
    // A search may read the whole week.
    everyMs: () => (filters.isPlain ? 3000 : 15_000),
    render: ({ requests, next }) => show(requests, filters.pager(next)),
  });
  const about = "Requests on every platform in the last 7 days, newest first.";
  return page("Timelines", about, [], filters.form(list.refresh), list.element);
}

const CAUSES: Record<NonNullable<Request["cause"]>, string> = {
  blocked: "Blocked",
  not_allowed: "Not on the allow list",
  look_up_failed: "Look-up failed",
  revoked: "Access revoked",
};
