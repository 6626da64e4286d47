import { type Child, el, keyedList } from "../dom.js";
import { count, duration, words } from "../format.js";
import { badge, placeholder, type Tone, time, toneOf } from "../pieces.js";
import { live, page } from "./page.js";
import type { TimelineEvent } from "./wire.js";

interface Line {
  what: Child;
  tone: Tone;
  figures?: (string | false)[];
}

const RECEIVED: Record<string, string> = { message: "Message", click: "Click", stop: "Stop" };

export function timelineView(id: string, signal: AbortSignal): HTMLElement {
  const list = el("ol", { class: "panel timeline" });
  const empty = placeholder("Nothing has happened here", "Events are kept for 7 days.");
  const showEvents = keyedList<TimelineEvent | string>(
    list,
    (row) => (typeof row === "string" ? row : row.id),
    (row) => (typeof row === "string" ? el("li", { class: "day" }, row) : renderEvent(row)),
  );
  const timeline = live<{ events: TimelineEvent[] }>(
    signal,
    () => `conversations/${encodeURIComponent(id)}/timeline`,
    ({ events }) => {
      showEvents(withDays(events));
      return events.length > 0 ? list : empty;
    },
  );
  return page("Timeline", ["Oldest first, in conversation ", el("code", {}, id)], timeline.element);
}

/** Puts each day's date before its first event. */
function withDays(events: TimelineEvent[]): (TimelineEvent | string)[] {
  const days = events.map(({ at }) => new Date(at).toLocaleDateString([], { dateStyle: "full" }));
  return events.flatMap((event, index) => {
    const day = days[index];
    return day && day !== days[index - 1] ? [day, event] : [event];
  });
}

function renderEvent(event: TimelineEvent): HTMLElement {
  const { what, tone, figures = [] } = lineOf(event);
  return el(
    "li",
    { class: `event ${tone}` },
    time(event.at, "second"),
    el("p", {}, what),
    el("p", { class: "muted" }, figures.filter(Boolean).join(" · ")),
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
        what: ["Turn ", badge(event.state), event.code && ` ${words(event.code)}`],
        tone: toneOf(event.state),
      };
    case "model":
      return {
        what: ["Model call ", event.error && badge(event.error, "bad")],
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
      return { what: ["Error ", badge(event.code, "bad")], tone: "bad" };
  }
}
