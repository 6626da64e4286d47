import { query } from "../api.js";
import { type Child, el, fill } from "../dom.js";
import { field } from "../pieces.js";
import type { Route } from "../routes.js";

const TYPING_MS = 350;

export type Control =
  | { label: string; type: "name" | "time" }
  /** By value. The first is the default. */
  | { label: string; options: Record<string, string> };

/** A view's filters and its page, which live in the address under the route's own names. */
export class Filters {
  readonly #pager = el("div", { class: "row pager" });
  #values: Record<string, string | undefined>;
  /** A run of changes to one filter is one step of the history. */
  #lastChanged: string | undefined;

  constructor(
    private readonly route: Route,
    private readonly controls: Record<string, Control>,
  ) {
    const names = [...Object.keys(controls), "after"];
    this.#values = Object.fromEntries(names.map((name) => [name, route.parameters.get(name) ?? undefined]));
  }

  /** Nothing is filtered, and this is the first page. */
  get isPlain(): boolean {
    return !Object.values(this.#values).some(Boolean);
  }

  get(name: string): string | undefined {
    return this.#values[name];
  }

  query(more: Record<string, string | undefined> = {}): string {
    return query({ ...this.#values, ...more });
  }

  /** A name that narrows the list to its owner. */
  narrowing(name: string, value: string, text: Child): HTMLElement {
    const link = el("a", { class: "narrow", title: "Show only these" }, text);
    // A row outlasts changes to the other filters.
    const aim = (): void => link.setAttribute("href", this.#link({ [name]: value, after: undefined }));
    for (const event of ["pointerover", "focus"]) link.addEventListener(event, aim);
    aim();
    return link;
  }

  pager(next: string | undefined, summary = ""): HTMLElement {
    const button = (text: string, after: string | undefined): HTMLElement =>
      el("a", { class: "button", href: this.#link({ after }) }, text);
    return fill(
      this.#pager,
      el("p", { class: "muted" }, summary),
      this.#values.after && button("First page", undefined),
      next && button("Next page", next),
    );
  }

  form(onChange: () => void): HTMLElement {
    const fields = Object.entries(this.controls).map(([name, control]) => {
      const input = inputFor(control);
      input.value = this.#values[name] ?? input.value;
      let typing: ReturnType<typeof setTimeout> | undefined;
      const apply = (): void => {
        clearTimeout(typing);
        if (this.#set(name, input.value.trim())) onChange();
      };
      input.addEventListener("change", apply);
      input.addEventListener("input", () => {
        clearTimeout(typing);
        // Half a time is no time.
        if (!("type" in control && control.type === "time" && input.value))
          typing = setTimeout(apply, TYPING_MS);
      });
      return field(control.label, input);
    });
    return el("search", { class: "filters" }, fields);
  }

  #set(name: string, value: string): boolean {
    if (this.route.signal.aborted || value === (this.#values[name] ?? "")) return false;
    this.#values = { ...this.#values, [name]: value, after: undefined };
    const isSameRun = name === this.#lastChanged && !("options" in (this.controls[name] ?? {}));
    history[isSameRun ? "replaceState" : "pushState"](null, "", this.#link({}));
    this.#lastChanged = name;
    return true;
  }

  #link(changes: Record<string, string | undefined>): string {
    return `#${this.route.section}${this.query(changes)}`;
  }
}

function inputFor(control: Control): HTMLInputElement | HTMLSelectElement {
  if ("options" in control) {
    return el(
      "select",
      {},
      Object.entries(control.options).map(([value, text]) => el("option", { value }, text)),
    );
  }
  const isTime = control.type === "time";
  return el("input", {
    type: "search",
    autocapitalize: "off",
    maxlength: 100,
    placeholder: isTime ? "24h or a date" : "Any",
    title: isTime
      ? "A time ago, such as 24h, or a UTC date, such as 2026-03-01 09:30"
      : "An id, or a part of a name",
  });
}

export const PERIOD: Record<string, Control> = {
  since: { label: "Since", type: "time" },
  until: { label: "Until", type: "time" },
};
