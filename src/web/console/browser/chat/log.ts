import { el, fill, keyedList } from "../dom.js";
import { markdown } from "../markdown.js";
import { loading, placeholder } from "../pieces.js";
import { noticeMoves } from "../presses.js";
import type { Suggestion } from "../wire.js";
import { fromErrand, type Handlers, renderEntry } from "./entries.js";
import { keyOf, type Shown, type Transcript } from "./transcript.js";

/** Within this distance of the end, the reader is following along. */
const FOLLOWING_PX = 24;

/** The scrolling part of the chat. */
export function chatLog(transcript: Transcript, handlers: Handlers) {
  const entries = el("div", { class: "entries", role: "log", "aria-label": "Messages" });
  // Outside the log, so that a screen reader hears an answer once, when it is whole.
  const unfinished = el("div", { class: "entries" });
  const column = el("div", { class: "column" }, loading());
  const element = el("section", { class: "scroller", tabindex: 0, "aria-label": "Conversation" }, column);
  const empty = el("div");
  const working = el("div", { class: "working muted" });
  const tour = el("div", { class: "row tour", role: "group", "aria-label": "Things to try" });
  const showEntries = keyedList<Shown>(entries, keyOf, (entry) => renderEntry(entry, handlers));
  const showTour = keyedList<Suggestion>(
    tour,
    ({ command }) => command,
    ({ title, command }) =>
      el("button", { title: command, onclick: () => handlers.say(handlers.person, command) }, title),
  );

  const draw = (suggestions: Suggestion[] = []): void => {
    const shown = transcript.shown();
    const previews = [...transcript.previews.values()];
    const progress = [...transcript.progress.values()].join("\n");
    const isUntried = ({ command }: Suggestion): boolean =>
      !shown.some((entry) => entry.type === "request" && entry.text === command);
    fill(empty, shown.length === 0 && greeting(suggestions.length > 0));
    showEntries(shown);
    fill(
      unfinished,
      previews.map((preview) => fromErrand("preview", markdown(preview.markdown))),
    );
    fill(working, transcript.busy && (progress ? markdown(progress) : "Working…"));
    showTour(suggestions.filter(isUntried));
    if (!entries.isConnected) fill(column, empty, entries, unfinished, working, tour);
  };
  return { element, draw, ...followEnd(element, column) };
}

const greeting = (hasSuggestions: boolean): HTMLElement =>
  hasSuggestions
    ? placeholder("Try Errand", "No model is set, so it understands only commands. Each button sends one.")
    : placeholder("Ask Errand something", "Or type ", el("code", {}, "help"), " to see what it can do.");

/** Keeps the end in view as the content grows or the window shrinks, until the reader scrolls up. */
function followEnd(
  scroller: HTMLElement,
  content: HTMLElement,
): Record<"scrollToEnd" | "follow", () => void> {
  let isFollowing = true;
  let lastTop = 0;
  const follow = (): void => {
    isFollowing = true;
    lastTop = scroller.scrollTop;
  };
  const scrollToEnd = (): void => {
    scroller.scrollTop = scroller.scrollHeight;
    follow();
    noticeMoves();
  };
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < FOLLOWING_PX) isFollowing = true;
    else if (scrollTop < lastTop) isFollowing = false;
    lastTop = scrollTop;
  });
  const observer = new ResizeObserver(() => (isFollowing ? scrollToEnd() : noticeMoves()));
  for (const box of [scroller, content]) observer.observe(box);
  return { scrollToEnd, follow };
}
