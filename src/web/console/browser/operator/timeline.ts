import { type Child, el, fill, keyedList } from "../dom.js";
import { count, duration, words } from "../format.js";
import { badge, placeholder, type Tone, time, toneOf } from "../pieces.js";
import type { Route } from "../routes.js";
import { placeName, prose, threadLink } from "./cells.js";
import { live, page } from "./page.js";
import type { Timeline } from "./wire.js";

type TimelineEvent = Timeline["events"][number];

interface Line {
  what: Child;
  tone: Tone;
  figures?: (string | false)[];
}

const RECEIVED: Record<string, string> = { message: "Message", click: "Click", stop: "Stop" };

export function timelineView(id: string, { signal, parameters }: Route): HTMLElement {
  const request = parameters.get("request");
  const list = el("ol", { class: "panel timeline" });
  const empty = placeholder("Nothing has happened here", "Events are kept for 7 days.");
  const about = el("span", {}, "Oldest first.");
  const actions = el("div");
  const showEvents = keyedList<TimelineEvent | string>(
    list,
    (row) => (typeof row === "string" ? row : row.id),
    (row) => (typeof row === "string" ? el("li", { class: "day" }, row) : renderEvent(row, request)),
  );
  const timeline = live<Timeline>({
    signal,
    path: () => `conversations/${encodeURIComponent(id)}/timeline`,
    render({ events, place }) {
      if (!list.isConnected)
        requestAnimationFrame(() => list.querySelector(".chosen")?.scrollIntoView({ block: "center" }));
      showEvents(withDays(events));
      fill(about, place && `In ${placeName(place)}. `, "Oldest first.");
      fill(actions, place && threadLink(place, undefined, "button row"));
      return events.length > 0 ? list : empty;
    },
  });
  return page("Timeline", about, actions, timeline.element);
}

/** Puts each day's date before its first event. */
function withDays(events: TimelineEvent[]): (TimelineEvent | string)[] {
  const days = events.map(({ at }) => new Date(at).toLocaleDateString([], { dateStyle: "full" }));
  return events.flatMap((event, index) => {
    const day = days[index];
    return day && day !== days[index - 1] ? [day, event] : [event];
  });
}

function renderEvent(event: TimelineEvent, request: string | null): HTMLElement {
  const { what, tone, figures = [] } = lineOf(event);
  return el(
    "li",
    { class: `event ${tone} ${"turn" in event && event.turn === request ? "chosen" : ""}` },
    time(event.at, "second"),
    el("p", {}, what),
    el("p", { class: "muted" }, figures.filter(Boolean).join(" · ")),
    "reason" in event && event.reason && el("p", { class: "why" }, prose(event.reason)),
  );
}

function lineOf(event: TimelineEvent): Line {
  switch (event.type) {
    case "received":
      return {
        what: el("b", {}, `${RECEIVED[event.kind]} from ${event.person.name}`),
        tone: "plain",
        figures: [`${duration(event.waitMs)} in the inbox`],
      };
    case "turn":
      return {
        what: ["Turn ", badge(event.state), event.code && ` ${words(event.cause ?? event.code)}`],
        tone: toneOf(event.state),
      };
    case "model":
      return {
        what: [
          "Model call ",
          event.model && [el("code", {}, event.model), " "],
          event.error && badge(event.error, "bad"),
        ],
        tone: event.error ? "bad" : "plain",
        figures: [
          duration(event.ms),
          event.firstTokenMs !== undefined && `first token ${duration(event.firstTokenMs)}`,
          count(event.tokens, "token"),
        ],
      };
    case "tool": {
      // A call that is ready has done nothing yet, unlike a server that is.
      const tone = event.state === "ready" ? "plain" : toneOf(event.outcome ?? event.state);
      return {
        what: ["Tool ", el("code", {}, event.tool), " ", badge(event.outcome ?? event.state, tone)],
        tone,
        figures: [event.ms !== undefined && duration(event.ms)],
      };
    }
    case "error":
      return { what: ["Error ", badge(event.cause ?? event.code, "bad")], tone: "bad" };
  }
}
