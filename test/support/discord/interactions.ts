import { randomUUID } from "node:crypto";
import type { Typed } from "../workplace.js";
import type { Activity } from "./activity.js";
import { callbackBody, type MessageBody, type Modal, messageBody, parse, type Row } from "./bodies.js";
import { ApiError } from "./errors.js";
import { submissionOf } from "./forms.js";
import { INTENT } from "./gateway.js";
import { channelJson, memberJson, messageJson, PERMISSIONS, userJson } from "./payloads.js";
import { type Channel, type Message, timeOf, type User, type World } from "./world.js";

const RESPONSE_DEADLINE_MS = 3000;
const TOKEN_LIFETIME_MS = 15 * 60_000;
const EPHEMERAL = 64;
const TYPE = { command: 2, component: 3, modalSubmit: 5 };

interface Interaction {
  id: string;
  type: number;
  person: User;
  channel: Channel;
  /** The flags of a deferred response that is yet to be filled in. */
  deferred?: number;
  state: "open" | "acknowledged" | "missed";
  settle(response: Response): void;
}

type Response = { modal?: Modal } | undefined;

/** The label and interaction data of everything in these rows that can be pressed or picked. */
export function controlsIn(rows: Row[]) {
  return rows
    .flatMap((row) => row.components)
    .filter((item) => !item.disabled)
    .flatMap((item) => {
      const data: object = { custom_id: item.custom_id, component_type: item.type };
      if (item.type === 2) return [{ label: item.label, data }];
      return item.options.map(({ label, value }) => ({ label, data: { ...data, values: [value] } }));
    });
}

/** Commands, clicks and form submissions: each takes one response within 3 s, and follow-ups for 15 minutes. */
export class Interactions {
  readonly whispers: { id: string; person: string; content: string }[] = [];
  lastModal: Modal | undefined;
  readonly #byToken = new Map<string, Interaction>();

  constructor(
    private readonly world: World,
    private readonly activity: Activity,
  ) {}

  /** With a message it is a click, and without one a command. */
  async use(person: User, source: Message | Channel, data: object, typed?: Typed) {
    const response = await this.#open(
      "author" in source ? TYPE.component : TYPE.command,
      person,
      source,
      data,
    );
    if (!response || typed === undefined) return response !== undefined;
    if (!response.modal) throw new Error("The bot acknowledged the click, but opened no form to type in.");
    this.lastModal = response.modal;
    const submission = submissionOf(response.modal, typed);
    return (await this.#open(TYPE.modalSubmit, person, source, submission)) !== undefined;
  }

  respond(id: string, token: string, body: unknown) {
    const interaction = this.#byToken.get(token);
    if (interaction?.id !== id || interaction.state === "missed") throw new ApiError("unknownInteraction");
    if (interaction.state === "acknowledged") throw new ApiError("acknowledged");
    const response = parse(callbackBody, body);
    if (response.type === 9 && interaction.type === TYPE.modalSubmit) {
      throw new ApiError("badBody", "a modal cannot answer a modal");
    }
    if (response.type === 6 && interaction.type === TYPE.command) {
      throw new ApiError("badBody", "a command has no message to update");
    }
    if (response.type === 5) interaction.deferred = response.data?.flags ?? 0;
    if (response.type === 4) this.#show(interaction, response.data);
    interaction.state = "acknowledged";
    interaction.settle(response.type === 9 ? { modal: response.data } : {});
  }

  followUp(applicationId: string, token: string, body: unknown) {
    this.#show(this.#acknowledged(applicationId, token), parse(messageBody, body));
    return { id: this.world.newId() };
  }

  /** Whether it is private was settled when it was deferred. */
  finish(applicationId: string, token: string, body: unknown) {
    const interaction = this.#acknowledged(applicationId, token);
    if (interaction.deferred === undefined) throw new ApiError("unknownMessage");
    this.#show(interaction, { ...parse(messageBody, body), flags: interaction.deferred });
    return { id: this.world.newId() };
  }

  #acknowledged(applicationId: string, token: string) {
    const interaction = this.#byToken.get(token);
    if (!interaction || Date.now() - timeOf(interaction.id) > TOKEN_LIFETIME_MS) {
      throw new ApiError("badWebhookToken");
    }
    if (applicationId !== this.world.bot.id || interaction.state !== "acknowledged") {
      throw new ApiError("unknownWebhook");
    }
    return interaction;
  }

  expireTokens() {
    this.#byToken.clear();
  }

  #show({ person, channel }: Interaction, { content = "", flags = 0, allowed_mentions }: MessageBody) {
    if (!content.trim()) throw new ApiError("emptyMessage");
    if (flags & EPHEMERAL) this.whispers.push({ id: this.world.newId(), person: person.id, content });
    else this.activity.post(channel, this.world.bot, { content, flags, allowed: allowed_mentions });
  }

  #open(type: number, person: User, source: Message | Channel, data: object) {
    const { world } = this;
    const channel = "author" in source ? source.channel : source;
    const id = world.newId();
    const token = randomUUID();
    const payload = {
      id,
      token,
      type,
      data,
      version: 1,
      application_id: world.bot.id,
      channel_id: channel.id,
      channel: channelJson(world, channel),
      ...("author" in source && { message: messageJson(world, source, true) }),
      locale: "en-US",
      app_permissions: PERMISSIONS,
      entitlements: [],
      authorizing_integration_owners: { 0: channel.recipient ? "0" : world.guildId },
      ...(channel.recipient
        ? { user: userJson(person) }
        : { guild_id: world.guildId, member: { ...memberJson(world, person), permissions: PERMISSIONS } }),
    };
    return new Promise<Response>((resolve) => {
      const deadline = setTimeout(() => {
        interaction.state = "missed";
        resolve(undefined);
      }, RESPONSE_DEADLINE_MS);
      const settle = (response: Response) => {
        clearTimeout(deadline);
        resolve(response);
      };
      const interaction: Interaction = { id, type, person, channel, state: "open", settle };
      this.#byToken.set(token, interaction);
      this.activity.happen({ name: "INTERACTION_CREATE", intent: INTENT.none, data: () => payload });
    });
  }
}
