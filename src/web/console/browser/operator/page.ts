import { get } from "../api.js";
import { type Child, el, fill } from "../dom.js";
import { messageOf } from "../format.js";
import { heading, loading, problemLine } from "../pieces.js";
import type { Place } from "./wire.js";

const REFRESH_MS = 3000;

export const page = (title: string, about: Child, ...content: Child[]): HTMLElement =>
  el(
    "div",
    { class: "page stack" },
    el("header", {}, heading(title), el("p", { class: "muted" }, about)),
    content,
  );

export const placeName = ({ platform, label, web }: Place): string =>
  web
    ? ["web", web.channel && `#${web.channel}`, web.conversation].filter(Boolean).join(" / ")
    : `${platform} / ${label}`;

/** Shows an operator's route, and keeps it fresh. While Errand cannot be reached, the last answer stays. */
export function live<Answer>(
  signal: AbortSignal,
  path: () => string,
  render: (answer: Answer) => HTMLElement,
) {
  const problem = problemLine();
  const content = el("div", {}, loading());
  let shown = "";
  let round = new AbortController();

  function show(answer: Answer): void {
    if (JSON.stringify(answer) === shown) return;
    shown = JSON.stringify(answer);
    const view = render(answer);
    if (view.parentNode !== content) fill(content, view);
  }

  async function poll(until: AbortSignal): Promise<void> {
    while (!until.aborted) {
      try {
        if (!document.hidden || !shown) show(await get<Answer>(`operator/${path()}`, until));
        problem.textContent = "";
      } catch (error) {
        if (until.aborted) return;
        const text = `${messageOf(error)} Trying again…`;
        if (problem.textContent !== text) problem.textContent = text;
        if (!shown) fill(content);
      }
      await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    }
  }

  /** Asks again at once, as after a change of filter. */
  function refresh(): void {
    round.abort();
    round = new AbortController();
    void poll(AbortSignal.any([signal, round.signal]));
  }

  refresh();
  return { element: el("div", { class: "stack" }, problem, content), refresh };
}
