import { setTimeout as sleep } from "node:timers/promises";
import type { Adapter, Intake, Parcel } from "../ports/adapter.js";
import type { Content } from "../ports/content.js";
import type { Address, MessageEvent, Person, Place, PlatformEvent, Remark } from "../ports/events.js";
import { aborted } from "../util/async.js";
import { type Message, Messages } from "./messages.js";

/** Quick for a scripted model, and then ever slower, to leave the processor to a real one. */
const POLL_MS = { first: 2, last: 100, growth: 1.05 };

/** A chat platform in memory. */
export class Room implements Adapter<Content> {
  readonly takesBinaryFiles = true;
  readonly messages = new Messages();
  /** By person's id. */
  readonly groups = new Map<string, string[]>();
  /** Faults of the test itself, which the agent would turn into a polite notice. */
  readonly faults: unknown[] = [];
  readonly #places = new Map<string, Place>();
  #intake: Intake | undefined;

  constructor(
    readonly platform: string,
    readonly server: string,
  ) {}

  /** Where people have written. */
  get places(): Place[] {
    return [...this.#places.values()];
  }

  /** Resolves, once the bot has nothing left to do anywhere, with what it posted or edited meanwhile. */
  async send(event: PlatformEvent): Promise<Message[]> {
    const before = new Set(this.messages.all);
    if ("place" in event) this.#places.set(JSON.stringify(event.place), event.place);
    await this.#openIntake().accept(event);
    // Its own place first, since a typed vote passes from there to the card's conversation.
    const own = "place" in event ? [event.place] : [];
    for (let ms = POLL_MS.first; await this.#isBusy([...own, ...this.places]); ms *= POLL_MS.growth) {
      await sleep(Math.min(ms, POLL_MS.last));
    }
    if (this.faults.length > 0) throw this.faults.shift();
    return this.messages.all.filter((message) => !before.has(message));
  }

  async #isBusy(places: Place[]): Promise<boolean> {
    for (const place of places) {
      if ((await this.#openIntake().inspect(place)).busy) return true;
    }
    return false;
  }

  #openIntake(): Intake {
    if (!this.#intake) throw new Error("This chat is closed. Await each say() and press() before close().");
    return this.#intake;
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

  async readThread(): Promise<Remark[]> {
    return [];
  }

  async groupsOf({ id }: Person, candidates: string[]): Promise<string[]> {
    return [this.server, ...(this.groups.get(id) ?? [])].filter((group) => candidates.includes(group));
  }

  render(content: Content): Content[] {
    return [content];
  }

  async post({ to, key, part }: Parcel<Content>): Promise<string> {
    this.messages.put(key, to, part);
    return key;
  }

  async edit({ to, part }: Parcel<Content>, id: string): Promise<void> {
    this.messages.put(id, to, part);
  }

  async remove(_to: Address, id: string): Promise<void> {
    this.messages.remove(id);
  }

  async find(_to: Address, key: string): Promise<string | undefined> {
    return this.messages.has(key) ? key : undefined;
  }

  /** Skipped, so that what a test reads does not depend on the model's speed. */
  async preview(): Promise<undefined> {}

  async whisper(to: Address, personId: string, markdown: string, key: string): Promise<void> {
    this.messages.put(key, to, { kind: "notice", markdown }, personId);
  }

  async privateAddress({ id }: Person): Promise<Address> {
    return { platform: this.platform, channel: `dm-${id}`, hints: { name: "dm", onlyFor: id } };
  }

  async showWorking(_to: Address, signal: AbortSignal): Promise<void> {
    await aborted(signal);
  }
}
