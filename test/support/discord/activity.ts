import type { MessageBody } from "./bodies.js";
import { type Dispatch, type Gateway, INTENT } from "./gateway.js";
import { channelJson, memberJson, messageJson } from "./payloads.js";
import {
  CHANNEL,
  type Channel,
  type Draft,
  isThread,
  MESSAGE,
  type Message,
  type User,
  type World,
} from "./world.js";

/** Changes to the world that Discord announces on the gateway, whoever makes them. */
export class Activity {
  /** The latest message or click that did not come from the bot. */
  lastEvent: Dispatch | undefined;

  constructor(
    private readonly world: World,
    private readonly gateway: Gateway,
  ) {}

  announce(name: string, data: object) {
    this.gateway.dispatch({ name, intent: INTENT.guilds, data: () => data });
  }

  announceChannel(change: "CREATE" | "UPDATE" | "DELETE", channel: Channel) {
    const { id, type, parent } = channel;
    const data =
      parent && change === "DELETE"
        ? { id, type, parent_id: parent.id, guild_id: this.world.guildId }
        : channelJson(this.world, channel);
    this.announce(`${isThread(channel) ? "THREAD" : "CHANNEL"}_${change}`, data);
    return channel;
  }

  happen(event: Dispatch) {
    this.lastEvent = event;
    this.gateway.dispatch(event);
  }

  /** A message revives an archived thread. */
  post(channel: Channel, author: User, draft: Draft, { id, nonce }: { id?: string; nonce?: string } = {}) {
    if (channel.archived) this.setArchived(channel, false);
    const message = this.world.addMessage(channel, author, draft, id);
    const event = this.#messageEvent("MESSAGE_CREATE", message, nonce);
    if (author === this.world.bot) this.gateway.dispatch(event);
    else this.happen(event);
    return message;
  }

  edit(message: Message, body: MessageBody) {
    this.world.editMessage(message, body);
    this.gateway.dispatch(this.#messageEvent("MESSAGE_UPDATE", message));
  }

  /** A preview is no edit, so it leaves the time of the last one as it is. */
  addEmbeds(message: Message, embeds: object[]) {
    message.extra = { ...message.extra, embeds };
    this.gateway.dispatch(this.#messageEvent("MESSAGE_UPDATE", message));
  }

  removeInBulk(channel: Channel, messages: Message[]) {
    for (const message of messages) this.world.removeMessage(message);
    const data = { ids: messages.map(({ id }) => id), channel_id: channel.id, guild_id: this.world.guildId };
    this.gateway.dispatch({ name: "MESSAGE_DELETE_BULK", intent: INTENT.guildMessages, data: () => data });
  }

  remove(message: Message) {
    this.world.removeMessage(message);
    const { id, channel } = message;
    const data = { id, channel_id: channel.id, ...(!channel.recipient && { guild_id: this.world.guildId }) };
    this.gateway.dispatch({ name: "MESSAGE_DELETE", intent: intentFor(channel), data: () => data });
  }

  /** The thread takes its starter's id, and opens with a system message that points at it. */
  startThread(starter: Message, owner: User, name: string, at?: number) {
    const fields = { type: CHANNEL.publicThread, name, parent: starter.channel, owner };
    const thread = this.announceChannel("CREATE", this.world.addChannel(fields, starter.id));
    const pointer = { content: "", type: MESSAGE.threadStarter, repliesTo: starter };
    this.gateway.dispatch(
      this.#messageEvent("MESSAGE_CREATE", this.world.addMessage(thread, owner, { ...pointer, at })),
    );
    return thread;
  }

  setArchived(thread: Channel, archived: boolean, at = Date.now()) {
    thread.archivedAt = at;
    thread.archived = archived;
    this.announceChannel("UPDATE", thread);
  }

  #messageEvent(name: string, message: Message, nonce?: string): Dispatch {
    const { world } = this;
    const { channel, author } = message;
    return {
      name,
      intent: intentFor(channel),
      data: (privileged) => ({
        ...messageJson(world, message, privileged),
        channel_type: channel.type,
        nonce,
        ...(!channel.recipient && {
          guild_id: world.guildId,
          member: { ...memberJson(world, author), user: undefined },
        }),
      }),
    };
  }
}

const intentFor = (channel: Channel) => (channel.recipient ? INTENT.directMessages : INTENT.guildMessages);
