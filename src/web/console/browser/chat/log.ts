import { el, fill, keyedList } from "../dom.js";
import { markdown } from "../markdown.js";
import { loading, placeholder } from "../pieces.js";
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
  const empty = placeholder(
    "Ask Errand something",
    "Or type ",
    el("code", {}, "help"),
    " to see what it can do.",
  );
  const working = el("p", { class: "working muted" }, "Working…");
  const showEntries = keyedList<Shown>(entries, keyOf, (entry) => renderEntry(entry, handlers));

  const draw = (): void => {
    const previews = [...transcript.previews.values()];
    showEntries([...transcript.items.values()]);
    fill(
      unfinished,
      previews.map((preview) => fromErrand("preview", markdown(preview.markdown))),
    );
    empty.hidden = transcript.items.size > 0;
    working.hidden = !transcript.busy;
    if (!entries.isConnected) fill(column, empty, entries, unfinished, working);
  };
  return { element, draw, scrollToEnd: followEnd(element, column) };
}

/** Keeps the end in view as the content grows or the window shrinks, until the reader scrolls up. */
function followEnd(scroller: HTMLElement, content: HTMLElement): () => void {
  let isFollowing = true;
  let lastTop = 0;
  const scrollToEnd = (): void => {
    isFollowing = true;
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  };
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < FOLLOWING_PX) isFollowing = true;
    else if (scrollTop < lastTop) isFollowing = false;
    lastTop = scrollTop;
  });
  const observer = new ResizeObserver(() => isFollowing && scrollToEnd());
  for (const box of [scroller, content]) observer.observe(box);
  return scrollToEnd;
}
