import { el } from "../dom.js";
import { messageOf } from "../format.js";
import { heading, problemLine } from "../pieces.js";
import { type Route, timelineLink } from "../routes.js";
import type { Action } from "../wire.js";
import { ChatClient } from "./client.js";
import { composer } from "./composer.js";
import { type Filled, fillIn } from "./form.js";
import { chatLog } from "./log.js";
import { askForRoom, personPicker, roomOf } from "./names.js";

export function chatView({ parameters, signal }: Route): HTMLElement {
  const room = roomOf(parameters);
  const client = new ChatClient(room);
  const person = personPicker();
  const timeline = el("a", { class: "button quiet", hidden: true }, "Timeline");
  const [connectionProblem, requestProblem] = [problemLine(), problemLine()];
  const log = chatLog(client.transcript, { press, retry });
  const box = composer({ send, stop: () => attempt(client.stop(person.current())) });

  async function attempt(request: Promise<void>): Promise<boolean> {
    requestProblem.textContent = "";
    log.scrollToEnd();
    try {
      await request;
      return true;
    } catch (error) {
      requestProblem.textContent = messageOf(error);
      return false;
    }
  }

  function send(text: string): Promise<boolean> {
    return attempt(client.say(person.current(), text));
  }

  function retry(turn: string): void {
    const text = client.transcript.requestOf(turn)?.text;
    if (text) void send(text);
  }

  function press(interaction: string, { id, form }: Action): void {
    const answer = (filled?: Filled): Promise<void> =>
      client.answer(person.current(), interaction, id, filled);
    // The card is about to be drawn anew, which would drop the focus.
    box.focus();
    if (form) fillIn(form, answer);
    else void attempt(answer());
  }

  function draw(): void {
    log.draw();
    box.showStop(client.transcript.busy);
  }

  void client.watch(signal, {
    loaded(id) {
      timeline.href = timelineLink(id);
      timeline.hidden = false;
      draw();
    },
    changed: draw,
    trouble(message) {
      const text = message && `${message} Trying again…`;
      if (connectionProblem.textContent !== text) connectionProblem.textContent = text;
    },
  });

  // Once the view is on the page.
  queueMicrotask(box.focus);

  const name = [room.channel && `#${room.channel}`, room.conversation].filter(Boolean).join(" / ");
  return el(
    "div",
    { class: "chat" },
    el(
      "header",
      {},
      el("div", { class: "title" }, heading("Chat"), el("span", { class: "muted" }, name)),
      timeline,
      el("button", { class: "quiet", "aria-label": "New conversation", onclick: askForRoom }, "New"),
    ),
    log.element,
    el("footer", { class: "column stack" }, connectionProblem, requestProblem, box.element, person.element),
  );
}
