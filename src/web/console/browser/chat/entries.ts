import { type Child, el } from "../dom.js";
import { personName } from "../format.js";
import { markdown } from "../markdown.js";
import { badge, time } from "../pieces.js";
import type { Action, EntryOf } from "../wire.js";
import { file } from "./file.js";
import type { Shown } from "./transcript.js";

export interface Handlers {
  press(interaction: string, action: Action): void;
  /** Who is reading. */
  person: string;
  say(person: string, text: string): void;
  loadFile(key: string): Promise<Blob>;
}

export function renderEntry(entry: Shown, on: Handlers): HTMLElement {
  const element = bodyOf(entry, on);
  if (entry.type === "retry" || !entry.onlyFor) return element;
  const label = `Only for ${personName(entry.onlyFor)}`;
  if (entry.type === "tool_call")
    element.firstElementChild?.append(" ", el("span", { class: "muted" }, label));
  else element.prepend(el("p", { class: "muted" }, label));
  return element;
}

function bodyOf(entry: Shown, on: Handlers): HTMLElement {
  switch (entry.type) {
    case "request":
      return el(
        "article",
        { class: "said" },
        el("p", { class: "muted" }, el("b", {}, entry.person.name), " ", time(entry.at, "minute")),
        entry.text && el("p", { class: "bubble" }, entry.text),
        entry.files?.map(({ name }) => el("p", { class: "muted" }, `Attached ${name}`)),
      );
    case "message":
      return entry.interaction
        ? el(
            "article",
            { class: "panel stack card", "aria-label": "Private answer" },
            markdown(entry.markdown),
            ending(entry, on),
          )
        : fromErrand(entry.kind, markdown(entry.markdown));
    case "question":
    case "approval":
      return card(entry, on);
    case "tool_call":
      return toolCall(entry, entry.isQueued);
    case "plan":
      return plan(entry);
    case "file":
      return file(entry, on.loadFile);
    case "retry": {
      const label = entry.person === on.person ? "Try again" : `Try again as ${entry.person}`;
      return el("div", {}, el("button", { onclick: () => on.say(entry.person, entry.text) }, label));
    }
  }
}

export const fromErrand = (kind: string, ...content: Child[]): HTMLElement =>
  el("article", { class: `reply ${kind}`, "aria-label": "Errand" }, content);

function card(entry: EntryOf<"question" | "approval">, on: Handlers): HTMLElement {
  const kind = entry.type === "question" ? "Question" : "Approval";
  return el(
    "article",
    { class: `panel stack card${entry.open ? " open" : ""}`, "aria-label": kind },
    markdown(entry.markdown),
    entry.type === "approval" && entry.readable
      ? markdown(entry.readable)
      : entry.details && el("pre", {}, entry.details),
    ending(entry, on),
  );
}

/** A footer, and the buttons under it. */
function ending(
  { interaction = "", footer = "", actions = [] }: EntryOf<"message" | "question" | "approval">,
  on: Handlers,
): Child[] {
  const buttons = actions.map((action) =>
    el("button", { class: action.style, onclick: () => on.press(interaction, action) }, action.label),
  );
  return [
    el("div", { class: "muted" }, markdown(footer)),
    buttons.length > 0 && el("div", { class: "row" }, buttons),
  ];
}

function toolCall(
  { tool, arguments: args, state, outcome }: EntryOf<"tool_call">,
  isQueued = false,
): HTMLElement {
  const unended = isQueued ? "queued" : "running";
  const status = outcome ?? (state === "unknown" ? state : unended);
  return el(
    "details",
    { class: "call" },
    el("summary", {}, el("code", {}, tool), " ", badge(status)),
    el("pre", {}, JSON.stringify(args, null, 2)),
  );
}

function plan({ title, steps, markdown: closing }: EntryOf<"plan">): HTMLElement {
  const rows = steps.map((step) => el("li", {}, el("span", {}, step.title), badge(step.note ?? step.status)));
  return el(
    "article",
    { class: "panel stack card", "aria-label": "Plan" },
    el("h2", {}, title),
    el("ol", { class: "steps" }, rows),
    closing && el("div", { class: "muted" }, markdown(closing)),
  );
}
