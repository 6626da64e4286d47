import { el } from "../dom.js";
import { words } from "../format.js";
import { badge, placeholder, time } from "../pieces.js";
import { chatLink, type Route, timelineLink } from "../routes.js";
import { live, page, placeName } from "./page.js";
import { table } from "./table.js";
import { timelineView } from "./timeline.js";
import type { ConversationSummary } from "./wire.js";

export function timelinesView({ parameters, signal }: Route): HTMLElement {
  const chosen = parameters.get("id");
  if (chosen) return timelineView(chosen, signal);
  const show = table<ConversationSummary>(
    ({ id }) => id,
    {
      Where: ({ id, place }) => el("a", { href: timelineLink(id) }, placeName(place)),
      Person: ({ person }) => person.name,
      State: ({ state, code }) => [badge(state), " ", code && el("span", { class: "muted" }, words(code))],
      Updated: ({ at }) => time(at),
      Chat: ({ place }) => place.web && el("a", { href: chatLink(place.web) }, "Open"),
    },
    placeholder("No conversations yet", "If someone has written to Errand and it is not here, see Health."),
  );
  const list = live<{ conversations: ConversationSummary[] }>(
    signal,
    () => "conversations?limit=50",
    ({ conversations }) => show(conversations),
  );
  return page(
    "Timelines",
    "The latest 50 conversations on every platform, from the last 7 days.",
    list.element,
  );
}
