import { randomName } from "../api.js";
import { openForm } from "../dialog.js";
import { el, fill } from "../dom.js";
import { field } from "../pieces.js";
import { chatLink } from "../routes.js";
import type { Room } from "../wire.js";

const PEOPLE = "errand.people";
const PERSON = "errand.person";
const ROOM = "errand.room";
const NAME_RULE = "Up to 64 letters, digits, dots, underscores and hyphens.";

const nameInput = (attributes: Record<string, string | boolean>): HTMLInputElement =>
  el("input", { pattern: "[\\w.\\-]{1,64}", title: NAME_RULE, autocapitalize: "off", ...attributes });

/** The conversation that the address names, or else the one that this tab showed last. */
export function roomOf(parameters: URLSearchParams): Room {
  const known = parameters.has("conversation")
    ? parameters
    : new URLSearchParams(sessionStorage.getItem(ROOM) ?? "");
  const room = {
    conversation: known.get("conversation") || "console",
    channel: known.get("channel") ?? undefined,
  };
  sessionStorage.setItem(ROOM, String(known));
  // Or Back would lead to whichever conversation is then the last.
  history.replaceState(null, "", chatLink(room));
  return room;
}

export const roomName = ({ conversation, channel }: Room): string =>
  channel ? `#${channel} / ${conversation}` : conversation;

export const currentPerson = (): string => sessionStorage.getItem(PERSON) ?? "alice";

export const newRoomButton = (): HTMLElement =>
  el("button", { class: "quiet", "aria-label": "New conversation", onclick: askForRoom }, "New");

function askForRoom(): void {
  const conversation = nameInput({ required: true, value: `chat-${randomName(2)}` });
  const channel = nameInput({
    pattern: "[a-zA-Z][\\w.\\-]{0,63}",
    title: `${NAME_RULE} Start with a letter.`,
  });
  const fields = [
    field("Name", conversation),
    field("Channel (optional)", channel),
    el("p", { class: "muted" }, "In a channel, it takes that channel's settings and documents."),
  ];
  openForm("New conversation", "Start", fields, () => {
    location.hash = chatLink({ conversation: conversation.value, channel: channel.value });
  });
}

/** Who is speaking. Each tab has its own, so that two windows can be two people. */
export function personPicker(changed: () => void): HTMLElement {
  const people = new Set((localStorage.getItem(PEOPLE) ?? "alice bob carol").split(" "));
  const select = el("select", {
    onchange: () => {
      sessionStorage.setItem(PERSON, select.value);
      changed();
    },
  });
  const choose = (person: string): void => {
    people.add(person);
    localStorage.setItem(PEOPLE, [...people].join(" "));
    sessionStorage.setItem(PERSON, person);
    fill(
      select,
      [...people].map((name) => el("option", { selected: name === person }, name)),
    );
  };
  const add = (): void => {
    const name = nameInput({ required: true });
    openForm("Add a person", "Add", field("Name", name), () => {
      choose(name.value.toLowerCase());
      changed();
    });
  };
  choose(currentPerson());
  return el(
    "div",
    { class: "row" },
    el("label", { class: "row" }, "Speaking as", select),
    el("button", { type: "button", class: "quiet", onclick: add }, "Add person"),
  );
}
