import { get } from "../api.js";
import { type Child, el, fill } from "../dom.js";
import { messageOf } from "../format.js";
import { heading, loading, problemLine } from "../pieces.js";

const REFRESH_MS = 3000;

export const page = (title: string, about: Child, actions: Child, ...content: Child[]): HTMLElement =>
  el(
    "div",
    { class: "page stack" },
    el(
      "header",
      {},
      el("div", {}, heading(title), el("p", { class: "muted" }, about)),
      el("div", { class: "row" }, actions),
    ),
    content,
  );

interface Live<Answer> {
  signal: AbortSignal;
  path(): string;
  render(answer: Answer): HTMLElement;
  /** How long until it asks again. Undefined where asking is too costly to repeat unbidden. */
  everyMs?(): number | undefined;
  /** Takes the place of the last answer while there is no new one. Otherwise that stays, dimmed. */
  unanswered?(): HTMLElement;
  patienceMs?: number;
}

/** Shows an operator's route, and keeps it fresh. */
export function live<Answer>(options: Live<Answer>): { element: HTMLElement; refresh(): void } {
  const { signal, path, render, everyMs = () => REFRESH_MS, unanswered, patienceMs } = options;
  const problem = problemLine();
  const content = el("div", {}, loading());
  let shown = "";
  let round = new AbortController();

  async function load(until: AbortSignal): Promise<void> {
    const patience = patienceMs === undefined ? [] : [AbortSignal.timeout(patienceMs)];
    const answer = await get<Answer>(`operator/${path()}`, AbortSignal.any([until, ...patience]));
    problem.textContent = "";
    content.classList.remove("stale");
    if (JSON.stringify(answer) === shown) return;
    shown = JSON.stringify(answer);
    const view = render(answer);
    if (view.parentNode !== content) fill(content, view);
  }

  function fail(error: unknown): void {
    if (unanswered) {
      if (shown !== "unanswered") fill(content, unanswered());
      shown = "unanswered";
      return;
    }
    if (problem.textContent !== messageOf(error)) problem.textContent = messageOf(error);
    if (shown) content.classList.add("stale");
    else fill(content);
  }

  async function poll(until: AbortSignal): Promise<void> {
    while (!until.aborted) {
      let waitMs = everyMs();
      try {
        if (!document.hidden || !shown) await load(until);
      } catch (error) {
        if (until.aborted) return;
        fail(error);
        waitMs = REFRESH_MS;
      }
      if (waitMs === undefined) return;
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }

  /** Asks again at once, as after a change of filter. */
  function refresh(): void {
    round.abort();
    round = new AbortController();
    if (shown) content.classList.add("stale");
    shown = "";
    void poll(AbortSignal.any([signal, round.signal]));
  }

  refresh();
  return { element: el("div", { class: "stack" }, problem, content), refresh };
}
