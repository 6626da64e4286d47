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

interface Seat {
  client: ChatClient;
  log: ReturnType<typeof chatLog>;
  left: AbortController;
}

export function chatView({ parameters, signal }: Route): HTMLElement {
  const room = roomOf(parameters);
  const person = personPicker(changePerson);
  const timeline = el("a", { class: "button quiet", hidden: true }, "Timeline");
  const [connectionProblem, requestProblem] = [problemLine(), problemLine()];
  const box = composer({ send, stop: () => attempt(seat.client.stop()) });
  let seat = open();

  async function attempt(request: Promise<void>): Promise<boolean> {
    requestProblem.textContent = "";
    seat.log.scrollToEnd();
    try {
      await request;
      return true;
    } catch (error) {
      requestProblem.textContent = messageOf(error);
      return false;
    }
  }

  function send(text: string, files: File[] = []): Promise<boolean> {
    return attempt(seat.client.say(text, files));
  }

  function retry(turn: string): void {
    const request = seat.client.transcript.requestOf(turn);
    // Its files are still in the conversation.
    const text = request?.text || request?.files?.map(({ name }) => name).join(", ");
    if (text) void send(text);
  }

  function press(interaction: string, { id, form }: Action): void {
    const answer = (filled?: Filled): Promise<void> => seat.client.answer(interaction, id, filled);
    // The card is about to be drawn anew, which would drop the focus.
    box.focus();
    if (form) fillIn(form, answer);
    else void attempt(answer());
  }

  /** The conversation as the chosen person sees it. */
  function open(): Seat {
    const client = new ChatClient(room, person.current());
    const log = chatLog(client.transcript, { press, retry, loadFile: (key) => client.file(key) });
    const left = new AbortController();
    const draw = (): void => {
      log.draw();
      if (!left.signal.aborted) box.showStop(client.transcript.busy);
    };
    void client.watch(AbortSignal.any([signal, left.signal]), {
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
    return { client, log, left };
  }

  function changePerson(): void {
    const { log, left } = seat;
    left.abort();
    seat = open();
    log.element.replaceWith(seat.log.element);
  }

  // Once the view is on the page.
  queueMicrotask(box.focus);

  const name = [room.channel && `#${room.channel}`, room.conversation].filter(Boolean).join(" / ");
  const view = el(
    "div",
    { class: "chat" },
    el(
      "header",
      {},
      el("div", { class: "title" }, heading("Chat"), el("span", { class: "muted" }, name)),
      timeline,
      el("button", { class: "quiet", "aria-label": "New conversation", onclick: askForRoom }, "New"),
    ),
    seat.log.element,
    el(
      "footer",
      { class: "column stack" },
      connectionProblem,
      requestProblem,
      box.tray.list,
      box.element,
      person.element,
    ),
  );
  box.tray.watch(view);
  return view;
}
