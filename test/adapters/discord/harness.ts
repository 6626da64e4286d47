import { test as base, expect } from "vitest";
import { createDiscordAdapter, type DiscordOptions } from "../../../src/adapters/discord/index.js";
import { FORMS } from "../../../src/agent/approvals/forms.js";
import type { Intake } from "../../../src/ports/adapter.js";
import type { Card, Content } from "../../../src/ports/content.js";
import type { Address, Place, PlatformEvent } from "../../../src/ports/events.js";
import { type DiscordStandIn, startDiscord } from "../../support/discord/index.js";

export const POST = "POST /channels/:id/messages";
export const EDIT = "PATCH /channels/:id/messages/:id";
export const HISTORY = "GET /channels/:id/messages";

/** Like the agent, it collapses repeats, and takes unaddressed messages only where it has been addressed. */
export class RecordingIntake implements Intake {
  /** Every event that was offered, repeats and other people's threads included. */
  readonly offered: PlatformEvent[] = [];
  readonly events: PlatformEvent[] = [];
  readonly marks = new Map<string, string>();
  readonly retractions: { channel: string; thread?: string; id?: string }[] = [];
  down = false;
  refusals = 0;
  /** Called with each event before it is stored, and may throw. */
  beforeStoring: ((event: PlatformEvent) => void) | undefined;
  /** Awaited after an event is stored, and before the adapter hears so. */
  afterStoring: ((event: PlatformEvent) => Promise<unknown> | undefined) | undefined;
  readonly #keys = new Set<string>();
  readonly #conversations = new Set<string>();

  get messages() {
    return this.events.filter((event) => event.type === "message");
  }

  get clicks() {
    return this.events.filter((event) => event.type === "click");
  }

  get texts() {
    return this.messages.map(({ text }) => text);
  }

  async formOf(controlId: string) {
    this.#check();
    return controlId === "c1.reason" ? FORMS.reason : undefined;
  }

  async accept(event: PlatformEvent) {
    this.#check();
    this.beforeStoring?.(event);
    this.offered.push(event);
    if (event.type === "message") {
      const conversation = `${event.place.channel}/${event.place.thread}`;
      if (event.addressed) this.#conversations.add(conversation);
      if (!this.#conversations.has(conversation)) return false;
    }
    if (this.#isNew(event.key)) this.events.push(JSON.parse(JSON.stringify(event)));
    await this.afterStoring?.(event);
    return true;
  }

  async retract(place: Place, key?: string) {
    this.#check();
    this.retractions.push({ channel: place.channel, thread: place.thread, id: key?.replace("discord:", "") });
  }

  async inspect() {
    return { busy: false, cards: [] };
  }

  async once(key: string) {
    this.#check();
    return this.#isNew(key);
  }

  async setBookmark(key: string, value: string) {
    this.#check();
    this.marks.set(key, value);
  }

  async bookmarks() {
    this.#check();
    return new Map(this.marks);
  }

  #isNew(key: string) {
    return !this.#keys.has(key) && Boolean(this.#keys.add(key));
  }

  #check() {
    if (!this.down) return;
    this.refusals += 1;
    throw new Error("The store is down.");
  }
}

type Options = Parameters<typeof startDiscord>[0];

async function openOffice(discord: DiscordStandIn, cleanUp: (step: () => Promise<void>) => void) {
  const intake = new RecordingIntake();
  const logs: { level: string; fields: object; message: string }[] = [];
  const logAt = (level: string) => (fields: object, message: string) =>
    void logs.push({ level, fields, message });
  const log = { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") };
  let keys = 0;

  function create(options: Partial<DiscordOptions> = {}) {
    const adapter = createDiscordAdapter({
      token: discord.env.DISCORD_TOKEN,
      apiUrl: discord.env.DISCORD_API_URL,
      log,
      repliesInline: ({ channelName }) => channelName === "inline",
      greeting: () => ({ text: "", prompts: [] }),
      ...options,
    });
    cleanUp(() => adapter.stop());
    return adapter;
  }

  /** Starts a replica. All of them share one intake. */
  async function connect() {
    const adapter = create();
    await adapter.start(intake);
    return adapter;
  }

  const ann = discord.addPerson("Ann");
  const bob = discord.addPerson("Bob");
  const general = discord.addChannel("general");
  const adapter = await connect();

  /** The event for the message with this text, once it has arrived. */
  async function heard(text: string) {
    await expect.poll(() => intake.texts).toContain(text);
    return present(intake.messages.findLast((message) => message.text === text));
  }

  function parcel(to: Address, markdown: string, key = `key.${++keys}`) {
    return { to, key, part: present(adapter.render({ kind: "text", markdown })[0]) };
  }

  async function send(to: Address, content: Content) {
    const ids: string[] = [];
    for (const part of adapter.render(content)) {
      ids.push(await adapter.post({ to, key: `key.${++keys}`, part }));
    }
    return ids;
  }

  const lobby: Address = { platform: "discord", channel: general };
  const textsAt = (spot: Pick<Address, "channel" | "thread">) =>
    discord.messages(spot).map(({ text }) => text);
  return {
    discord,
    intake,
    logs,
    adapter,
    ann,
    bob,
    general,
    lobby,
    create,
    connect,
    heard,
    parcel,
    send,
    textsAt,
  };
}

export type Office = Awaited<ReturnType<typeof openOffice>>;

/** Tests with a server of two people and one channel, and a connected adapter. No request may be malformed. */
export function testWith(options: Options) {
  return base.extend<{ office: Office }>({
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
    office: async ({}, use) => {
      const discord = await startDiscord(options);
      const steps: (() => Promise<void>)[] = [];
      await use(await openOffice(discord, (step) => steps.push(step)));
      await Promise.all(steps.map((step) => step()));
      await discord.close();
      expect(discord.violations).toEqual([]);
    },
  });
}

export const test = testWith({});

export function card(fields: Partial<Card> = {}): Card {
  return {
    kind: "approval",
    markdown: "Run `refund`?",
    footer: "Waiting.",
    notify: [],
    choices: [],
    controls: [
      { id: "c1.approve", label: "Approve", style: "primary" },
      { id: "c1.reason", label: "Deny with reason…" },
    ],
    ...fields,
  };
}

export function present<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("Expected a value.");
  return value;
}

/** Holds up whatever awaits `opened`. */
export function gate() {
  let open = () => {};
  const opened = new Promise<undefined>((resolve) => {
    open = () => resolve(undefined);
  });
  return { open, opened };
}

/** Gives the value the first time only. */
export function firstTime<T>(value: T) {
  const left = [value];
  return () => left.pop();
}
