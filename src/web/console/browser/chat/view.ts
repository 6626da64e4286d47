import { el } from "../dom.js";
import { messageOf } from "../format.js";
import { heading, problemLine } from "../pieces.js";
import { CONVERSATIONS_LINK, chatLink, type Route, timelineLink } from "../routes.js";
import type { Action, Suggestion } from "../wire.js";
import { ChatClient } from "./client.js";
import { composer } from "./composer.js";
import { type Filled, fillIn } from "./form.js";
import { conversationList } from "./list.js";
import { chatLog } from "./log.js";
import { currentPerson, newRoomButton, personPicker, roomName, roomOf } from "./names.js";

interface Seat {
  client: ChatClient;
  log: ReturnType<typeof chatLog>;
  left: AbortController;
}

export const chatView = (route: Route): HTMLElement =>
  route.parameters.has("list") ? conversationList(route) : conversationView(route);

function conversationView({ parameters, signal }: Route): HTMLElement {
  const room = roomOf(parameters);
  const person = personPicker(changePerson);
  const timeline = el("a", { class: "button quiet", hidden: true }, "Timeline");
  const [connectionProblem, requestProblem] = [problemLine(), problemLine()];
  const box = composer(chatLink(room), { send, stop: () => attempt(seat.client.stop()) });
  let seat = open();

  async function attempt(request: Promise<void>): Promise<boolean> {
    requestProblem.textContent = "";
    try {
      await request;
      return true;
    } catch (error) {
      requestProblem.textContent = messageOf(error);
      return false;
    }
  }

  function send(text: string, files: File[], sender?: string): Promise<boolean> {
    seat.log.scrollToEnd();
    return attempt(seat.client.say(text, files, sender));
  }

  function say(sender: string, text: string): void {
    // Its button is about to go, which would drop the focus.
    box.focus();
    void send(text, [], sender);
  }

  function press(interaction: string, { id, form }: Action): void {
    const answer = (filled?: Filled): Promise<void> => seat.client.answer(interaction, id, filled);
    // The card is about to be drawn anew, which would drop the focus.
    box.focus();
    // What comes of it appears at the end, but a reader who is working through cards keeps their place.
    if (!seat.client.transcript.hasCardAfter(interaction)) seat.log.follow();
    if (form) fillIn(form, `${interaction}/${seat.client.person}/${id}`, answer);
    else void attempt(answer());
  }

  /** The conversation as the chosen person sees it. */
  function open(): Seat {
    const client = new ChatClient(room, currentPerson());
    const log = chatLog(client.transcript, {
      person: client.person,
      press,
      say,
      loadFile: (key) => client.file(key),
    });
    const left = new AbortController();
    let suggestions: Suggestion[] | undefined;
    const draw = (): void => {
      log.draw(suggestions);
      if (!left.signal.aborted) box.showStop(client.transcript.busy);
    };
    void client.watch(AbortSignal.any([signal, left.signal]), {
      loaded(conversation) {
        suggestions = conversation.suggestions;
        timeline.href = timelineLink(conversation.id);
        timeline.hidden = false;
        draw();
      },
      changed: draw,
      trouble(message) {
        // Whatever could not be sent meanwhile can be now.
        if (!message) requestProblem.textContent = "";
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

  const view = el(
    "div",
    { class: "chat" },
    el(
      "header",
      {},
      el("div", { class: "title" }, heading("Chat"), el("span", { class: "muted" }, roomName(room))),
      el("a", { class: "button quiet", href: CONVERSATIONS_LINK }, "Conversations"),
      timeline,
      newRoomButton(),
    ),
    seat.log.element,
    el(
      "footer",
      { class: "column stack" },
      connectionProblem,
      requestProblem,
      box.tray.list,
      box.element,
      person,
    ),
  );
  box.tray.watch(view);
  return view;
}
