// A button that decides something takes a press only if it had stood, unchanged and uncovered, in the same
// place for a moment before the gesture began. Until then it is asleep, and looks it.

/** Longer than a double click or tap, and than it takes to notice a change and hold back. */
const SETTLE_MS = 600;
/** A changed card is a new element, so it starts afresh. */
const GUARDED = ".scroller button, dialog button.primary";
/** When a gesture is taken to have begun if this is not its first press: a double click, or a key that repeats. */
const LONG_AGO = 0;

interface Standing {
  place: string;
  since: number;
  timer?: number;
}

const standings = new WeakMap<Element, Standing>();
/** When the pointer or key went down that may yet become a click. */
let downAt: number | undefined;

const guarded = (): Element[] => [...document.querySelectorAll(GUARDED)];

function placeOf(button: Element): string {
  const { x, y, width, height } = button.getBoundingClientRect();
  const isCovered = document.querySelector("dialog[open]")?.contains(button) === false;
  return isCovered ? "covered" : [x, y, width, height].map(Math.round).join();
}

function putToSleep(button: Element): void {
  clearTimeout(standings.get(button)?.timer);
  button.ariaDisabled = "true";
  const since = performance.now();
  const timer = window.setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS);
  standings.set(button, { place: placeOf(button), since, timer });
}

/** Changes to the document are noticed. Call this after any other change of layout, before it is painted. */
export function noticeMoves(): void {
  for (const button of guarded()) if (standings.get(button)?.place !== placeOf(button)) putToSleep(button);
}

/** What the reader scrolls to, they have put there themselves. */
function followReader(): void {
  for (const button of guarded()) {
    const standing = standings.get(button);
    if (standing) standing.place = placeOf(button);
  }
}

function judge(click: MouseEvent): void {
  const beganAt = click.detail > 1 ? LONG_AGO : (downAt ?? click.timeStamp);
  downAt = undefined;
  const button = (click.target as Element).closest(GUARDED);
  // Enter in a form's field clicks its button, but is aimed at the field.
  const isFromField =
    click.detail === 0 &&
    beganAt !== LONG_AGO &&
    button?.closest("form")?.querySelector(":focus:not(button)");
  if (!button || isFromField) return;
  const since = standings.get(button)?.since ?? Number.POSITIVE_INFINITY;
  const isTaken = since + SETTLE_MS <= beganAt;
  // So one gesture presses one button, and hammering presses none.
  for (const each of isTaken ? guarded() : [button]) putToSleep(each);
  if (isTaken) return;
  click.preventDefault();
  click.stopPropagation();
}

export function guardPresses(): void {
  const first = { capture: true };
  const noteDown = (event: Event): void => {
    downAt = event instanceof KeyboardEvent && event.repeat ? LONG_AGO : event.timeStamp;
  };
  addEventListener("pointerdown", noteDown, first);
  addEventListener("keydown", noteDown, first);
  addEventListener("click", judge, first);
  addEventListener("scroll", followReader, first);
  addEventListener("resize", noticeMoves);
  const changes = { subtree: true, childList: true, attributeFilter: ["open", "hidden"] };
  new MutationObserver(noticeMoves).observe(document.body, changes);
}
