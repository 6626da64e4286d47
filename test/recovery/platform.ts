import { randomUUID } from "node:crypto";
import { type Adapter, DeliveryError, type Parcel } from "../../src/ports/adapter.js";
import type { Control } from "../../src/ports/content.js";
import type { ClickEvent, MessageEvent } from "../../src/ports/events.js";
import { BARE_ADAPTER } from "../support/bare-adapter.js";

interface Part {
  text: string;
  buttons: Control[];
}

export interface Posted extends Part {
  id: string;
  key: string;
}

/**
 * One person's DM, in memory. Like Slack it takes a repeated post for a new one, and can be searched
 * by key. Each line of an answer is a message of its own.
 */
export class Platform {
  messages: Posted[] = [];
  readonly #person = { id: randomUUID(), name: "Alice" };
  readonly #address = { platform: "test", channel: randomUUID() };
  readonly place = { ...this.#address, workspace: "", direct: true };

  readonly adapter: Adapter<Part> = {
    platform: "test",
    ...BARE_ADAPTER,
    whisper: async () => {},
    render: (content) =>
      "controls" in content
        ? [
            {
              text: `${content.markdown}\n${content.footer}`,
              buttons: [...content.choices, ...content.controls],
            },
          ]
        : content.markdown.split("\n").map((text) => ({ text, buttons: [] })),
    post: async (parcel) => this.#post(parcel),
    edit: async (parcel, id) => void this.#edit(parcel, id),
    preview: async (parcel, id) => (id ? this.#edit(parcel, id) : this.#post(parcel)),
    find: async (_to, key) => {
      const [first, ...doubles] = this.messages.filter((message) => message.key === key);
      this.messages = this.messages.filter((message) => !doubles.includes(message));
      return first?.id;
    },
    remove: async (_to, id) => {
      this.messages = this.messages.filter((message) => message.id !== id);
    },
  };

  get texts() {
    return this.messages.map(({ text }) => text);
  }

  get buttons() {
    return this.messages.flatMap(({ buttons }) => buttons);
  }

  message(text: string): MessageEvent {
    const { place } = this;
    return {
      ...this.#event(),
      type: "message",
      place,
      text,
      addressed: true,
      mentions: [],
      hasEarlier: false,
    };
  }

  click({ id }: Control): ClickEvent {
    return { ...this.#event(), type: "click", controlId: id };
  }

  #event() {
    return { key: randomUUID(), at: Date.now(), person: this.#person, address: this.#address };
  }

  #post({ key, part }: Parcel<Part>) {
    const id = randomUUID();
    this.messages.push({ id, key, ...part });
    return id;
  }

  #edit({ part }: Parcel<Part>, id: string) {
    const message = this.messages.find((candidate) => candidate.id === id);
    if (!message) throw new DeliveryError("message_gone", "It was deleted.");
    Object.assign(message, part);
    return id;
  }
}
