import { get, query } from "../api.js";
import { el, fill } from "../dom.js";
import { count, messageOf } from "../format.js";
import { badge, heading, loading, placeholder, problemLine, time } from "../pieces.js";
import { CONVERSATIONS_LINK, chatLink, type Route } from "../routes.js";
import type { ConversationList } from "../wire.js";
import { currentPerson, newRoomButton, roomName } from "./names.js";

const PAGE = 25;

const linkTo = (name: string, offset = 0): string =>
  CONVERSATIONS_LINK + query({ name, offset: offset > 0 ? String(offset) : "" }).replace("?", "&");

/** The console's and the API's conversations, latest first. */
export function conversationList({ parameters, signal }: Route): HTMLElement {
  const search = el("input", {
    type: "search",
    "aria-label": "Find by name",
    placeholder: "Find by name",
    maxlength: 64,
    value: parameters.get("name") ?? "",
  });
  const problem = problemLine();
  const results = el("div", { class: "stack" }, loading());
  let loads = new AbortController();

  async function load(offset: number): Promise<void> {
    loads.abort();
    loads = new AbortController();
    const current = AbortSignal.any([signal, loads.signal]);
    const name = search.value;
    const path = `conversations${query({ name, offset: String(offset), limit: String(PAGE), person: currentPerson() })}`;
    try {
      fill(results, page(await get<ConversationList>(path, current), name, offset));
      problem.textContent = "";
    } catch (error) {
      if (!current.aborted) problem.textContent = messageOf(error);
    }
  }

  search.addEventListener("input", () => {
    history.replaceState(null, "", linkTo(search.value));
    void load(0);
  });
  void load(Number(parameters.get("offset")) || 0);
  return el(
    "div",
    { class: "chat" },
    el("header", {}, el("div", { class: "title" }, heading("Conversations")), newRoomButton()),
    el("div", { class: "scroller" }, el("div", { class: "column stack" }, search, problem, results)),
  );
}

function page({ conversations, total }: ConversationList, name: string, offset: number): HTMLElement[] {
  if (total === 0) {
    return [
      placeholder("No conversations found", name ? "Try a shorter part of the name." : "Start one with New."),
    ];
  }
  const turnTo = (label: string, to: number): HTMLElement =>
    el("a", { class: "button quiet", href: linkTo(name, to) }, label);
  return [
    el("ul", { class: "panel rooms" }, conversations.map(row)),
    el(
      "div",
      { class: "row" },
      el("span", { class: "muted" }, count(total, "conversation")),
      offset > 0 && turnTo("Newer", offset - PAGE),
      offset + PAGE < total && turnTo("Older", offset + PAGE),
    ),
  ];
}

function row({ at, title, waiting, ...room }: ConversationList["conversations"][number]): HTMLElement {
  return el(
    "li",
    {},
    el(
      "a",
      { href: chatLink(room) },
      el("b", {}, roomName(room)),
      el("span", { class: "muted" }, time(at)),
      el("span", { class: "muted" }, title),
      waiting > 0 && badge(`${waiting} waiting`, "warn"),
    ),
  );
}
