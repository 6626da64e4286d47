import { parseControlId } from "../agent/ids.js";
import type { Checklist, Content, Control, Form } from "../ports/content.js";
import type { Address } from "../ports/events.js";
import { bytesOf } from "../util/file-bytes.js";

/** One of the bot's messages, as it looked when it was read. */
export interface Message {
  kind: Content["kind"];
  /** As given to `say`, or the id of an approvers' channel. */
  channel: string;
  thread?: string;
  /** Its Markdown, with a card's arguments and footer, a plan's steps or a file's content. */
  text: string;
  /** The labels that can be pressed. A decided card has none, except perhaps Undo. A private answer has Share. */
  buttons: string[];
  /** The ids of the people and groups that it pings. */
  pings: string[];
  /** The id of the one person who can see it, if it is private. */
  onlyFor?: string;
  /** If it is a file. Only a text file's content is also in `text`. */
  file?: { name: string; data: Uint8Array };
}

interface Posted {
  address: Address;
  controls: Control[];
}

const OFFERS = ["undo", "share"];
const actionOf = ({ id }: Control): string => parseControlId(id)?.action ?? "";

/** What the bot has posted, with edits applied. */
export class Messages {
  readonly #current = new Map<string, Message>();
  /** Earlier versions too, so that a test can press a card that has changed since. */
  readonly #posted = new WeakMap<Message, Posted>();

  /** The ids of private answers, which come as cards for the sake of Share. */
  readonly #answers = new Set<string>();

  get all(): Message[] {
    return [...this.#current.values()];
  }

  /** The cards that wait for an answer or a decision, which one that offers Undo or Share does not. */
  get waiting(): Message[] {
    return this.all.filter((message) =>
      this.#posted.get(message)?.controls.some((control) => !OFFERS.includes(actionOf(control))),
    );
  }

  put(id: string, address: Address, content: Content, onlyFor = address.hints?.onlyFor): void {
    const controls = "controls" in content ? [...content.choices, ...content.controls] : [];
    if (controls.some((control) => actionOf(control) === "share")) this.#answers.add(id);
    const isAnswer = this.#answers.has(id);
    const message: Message = {
      kind: isAnswer ? "text" : content.kind,
      channel: address.hints?.name ?? address.channel,
      ...(address.thread !== undefined && { thread: address.thread }),
      text: isAnswer ? content.markdown : linesOf(content).filter(Boolean).join("\n"),
      buttons: controls.map(({ label }) => label),
      pings: ("notify" in content && content.notify) || [],
      ...(onlyFor !== undefined && { onlyFor }),
      ...(content.kind === "file" && { file: { name: content.name, data: bytesOf(content) } }),
    };
    this.#current.set(id, message);
    this.#posted.set(message, { address, controls });
  }

  has(id: string): boolean {
    return this.#current.has(id);
  }

  remove(id: string): void {
    this.#current.delete(id);
  }

  opensForm(label: string, card?: Message): boolean {
    return this.findButton(label, card).form !== undefined;
  }

  /** The button with this label, on the given card or on the only card that has one. */
  findButton(label: string, card?: Message): { controlId: string; address: Address; form?: Form } {
    const candidates = card ? [card] : this.all;
    const [found, other] = candidates.flatMap((message) => {
      const posted = this.#posted.get(message);
      const control = posted?.controls.find((each) => each.label === label);
      return posted && control ? { controlId: control.id, address: posted.address, form: control.form } : [];
    });
    if (other) {
      const list = this.waiting.some(({ buttons }) => buttons.includes(label)) ? "cards" : "messages";
      throw new Error(`More than one "${label}" button waits. Pass { card } to pick one of chat.${list}.`);
    }
    if (found) return found;
    const shown = candidates.map(({ text, buttons }) =>
      [text, ...buttons.map((each) => `[${each}]`)].join(" "),
    );
    throw new Error(`There is no "${label}" button. The bot has shown:\n${shown.join("\n") || "nothing"}`);
  }
}

function linesOf(content: Content): (string | undefined)[] {
  const stepLine = ({ status, title }: Checklist["steps"][number]): string => `${title}: ${status}`;
  switch (content.kind) {
    case "question":
    case "approval":
      return [content.markdown, content.details, content.footer];
    case "plan":
      return [content.title, ...content.steps.map(stepLine), content.markdown];
    case "file":
      return [content.markdown, content.name, content.text];
    default:
      return [content.markdown];
  }
}
