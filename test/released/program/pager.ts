import { once } from "node:events";
import {
  type Adapter,
  type Address,
  type Attachment,
  type Card,
  type Content,
  DeliveryError,
  formFor,
  type Intake,
  type MessageEvent,
  type Parcel,
  type Person,
  type Place,
  type PlatformEvent,
  RefusedError,
  type Remark,
  type Workspace,
} from "errand";

export interface Page {
  text: string;
  pings: string[];
  /** As on a real platform, a button carries nothing but its id. */
  buttons: Record<string, string>;
}

export class Pager implements Adapter<Page> {
  readonly platform = "pager";
  readonly pages = new Map<string, Page>();
  readonly whispers: string[] = [];
  readonly workspace: Workspace = new PagerWorkspace();
  #intake: Intake | undefined;

  /** `groups` lists each group's members, by the Slack-shaped id that the settings give it. */
  constructor(private readonly groups: Record<string, string[]>) {}

  get intake(): Intake {
    if (!this.#intake) throw new Error("The pager is off.");
    return this.#intake;
  }

  /** `fillIn` is what the person types if the button opens a form. */
  click(label: string, fillIn: (field: string) => string): { controlId: string; text?: string } {
    const controlId = [...this.pages.values()].findLast(({ buttons }) => label in buttons)?.buttons[label];
    if (!controlId) throw new Error(`No page has "${label}": ${JSON.stringify([...this.pages.values()])}`);
    const form = formFor(controlId);
    if (!form) return { controlId };
    return { controlId, text: fillIn(`${form.title}: ${form.label}`).slice(0, form.maxLength) };
  }

  async start(intake: Intake): Promise<void> {
    this.#intake = intake;
  }

  async stop(): Promise<void> {
    this.#intake = undefined;
  }

  isReady(): boolean {
    return this.#intake !== undefined;
  }

  async describe(message: MessageEvent): Promise<MessageEvent> {
    return message;
  }

  async identify(person: Person): Promise<Person> {
    return person;
  }

  async readThread(_message: MessageEvent): Promise<Remark[]> {
    return [];
  }

  async groupsOf({ id }: Person, candidates: string[], _options: { fresh: boolean }): Promise<string[]> {
    return candidates.filter((group) => this.groups[group]?.includes(id));
  }

  render(content: Content): Page[] {
    switch (content.kind) {
      case "text":
      case "notice":
        return [{ text: content.markdown, pings: content.notify ?? [], buttons: {} }];
      case "question":
      case "approval":
        return [cardPage(content)];
      case "plan": {
        const steps = content.steps.map(({ id, title, status }) => `${id}. ${title}: ${status}`);
        return [{ text: [content.title, ...steps, content.markdown].join("\n"), pings: [], buttons: {} }];
      }
      case "file":
        return [{ text: [content.markdown, content.name, content.text].join("\n"), pings: [], buttons: {} }];
      default:
        return content satisfies never;
    }
  }

  async post({ key, part }: Parcel<Page>): Promise<string> {
    this.pages.set(key, part);
    return key;
  }

  async edit({ part }: Parcel<Page>, id: string): Promise<void> {
    if (!this.pages.has(id)) throw new DeliveryError("message_gone", "The page was deleted.");
    this.pages.set(id, part);
  }

  async remove(_to: Address, id: string): Promise<void> {
    this.pages.delete(id);
  }

  async find(_to: Address, key: string, _since: number, _options?: { neverPreviewed: boolean }) {
    return this.pages.has(key) ? key : undefined;
  }

  async preview(_parcel: Parcel<Page>, _id: string | undefined): Promise<string | undefined> {
    return undefined;
  }

  async whisper(_to: Address, personId: string, _markdown: string, _key: string): Promise<void> {
    this.whispers.push(personId);
  }

  async showWorking(_to: Address, signal: AbortSignal): Promise<void> {
    if (!signal.aborted) await once(signal, "abort");
  }
}

function cardPage({ markdown, details, footer, notify, choices, controls }: Card): Page {
  const buttons = Object.fromEntries([...choices, ...controls].map(({ label, id }) => [label, id]));
  return { text: [markdown, details, footer].join("\n"), pings: notify, buttons };
}

class PagerWorkspace implements Workspace {
  async readHistory(
    _place: Place,
    _address: Address,
    _range: { thread: boolean; since?: number; until?: number; limit: number },
  ): Promise<Remark[]> {
    return [];
  }

  async destination(_requester: Person, _from: Place, target: string): Promise<Address> {
    throw new RefusedError(`You cannot post in ${target}.`);
  }

  async threadUnder(place: Place, _requester: Person, thread: string) {
    return {
      place: { ...place, thread },
      address: { platform: place.platform, channel: place.channel, thread },
    };
  }

  async download({ bytes, source }: Attachment, maxBytes: number, _signal: AbortSignal): Promise<Uint8Array> {
    if (bytes > maxBytes) throw new RefusedError("That file is too large.");
    return new TextEncoder().encode(source.text);
  }
}

export function summaryOf(event: PlatformEvent): string {
  switch (event.type) {
    case "message":
      return `${event.person.name} wrote "${event.text}" in ${event.place.channel}`;
    case "click":
      return `${event.person.name} pressed ${event.controlId}`;
    case "stop":
      return `${event.person.name} stopped the work in ${event.place.channel}`;
    default:
      return event satisfies never;
  }
}
