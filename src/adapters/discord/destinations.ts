import { messageOf, RefusedError } from "../../ports/errors.js";
import type { Address, Person, Place } from "../../ports/events.js";
import { type Api, unlessRefused } from "./api.js";
import { type Channel, type Directory, holdsMessages } from "./directory.js";
import { isSnowflake, parseHandle } from "./ids.js";
import { type Access, rulesOf } from "./permissions.js";
import { addressOf, threadOn, type Whereabouts } from "./places.js";
import { textOf } from "./text.js";

/** One answer for what is hidden and what does not exist, so that neither can be told from the other. */
const NOT_FOUND =
  "I found no such channel or person in a server that we share. Name a channel that we can both see as `#name` or `<#id>`, or a person as `<@id>`.";

/** Decides where a requester may have Errand post. */
export class Destinations {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
  ) {}

  async resolve(requester: Person, from: Place, target: string): Promise<Address> {
    const address = await this.find(requester.id, from, target.trim()).catch((error: unknown) => {
      if (error instanceof RefusedError) throw error;
      throw new RefusedError(`I couldn't check who may post there, so I posted nothing. ${messageOf(error)}`);
    });
    if (!address) throw new RefusedError(NOT_FOUND);
    return address;
  }

  async threadUnder(place: Place, handle: string): Promise<Whereabouts | undefined> {
    const { channelId, messageId } = parseHandle(handle);
    const channel = channelId === place.channel ? await this.directory.channel(channelId) : undefined;
    if (!channel || !this.directory.allowsThreads(channel)) return undefined;
    const message = await unlessRefused(this.api.message(handle));
    return message && threadOn(channel, messageId, textOf(message, this.directory));
  }

  private async find(requesterId: string, from: Place, target: string): Promise<Address | undefined> {
    const [, sigil, id = target] = /^<(#|@)!?(\d+)>$/.exec(target) ?? [];
    if (!isSnowflake(id)) {
      const named = this.directory.channelsNamed(target.replace(/^#/, ""));
      return this.inChannel(
        requesterId,
        named.filter(({ serverId }) => from.direct || serverId === from.workspace),
      );
    }
    const channel = sigil === "@" ? undefined : await this.directory.channel(id);
    if (channel?.recipientId === requesterId) return addressOf(channel);
    if (channel) return this.inChannel(requesterId, [channel]);
    return sigil === "#" ? undefined : this.inDm(requesterId, id);
  }

  private async inChannel(requesterId: string, candidates: Channel[]): Promise<Address | undefined> {
    const visible: { channel: Channel; theirs: Access; ours: Access }[] = [];
    for (const channel of candidates) {
      const rules = await rulesOf(this.api, channel.id);
      const theirs = await rules?.accessFor(requesterId);
      if (!rules || !theirs || theirs === "none") continue;
      visible.push({ channel, theirs, ours: await rules.accessFor(this.directory.botId ?? "") });
    }
    const [match, ...others] = visible;
    if (!match) return undefined;
    if (others.length > 0) {
      const mentions = visible.map(({ channel }) => `<#${channel.id}>`).join(", ");
      throw new RefusedError(`Several channels have that name. Choose one of ${mentions}.`);
    }
    const { channel, theirs, ours } = match;
    const name = `<#${channel.id}>`;
    if (!holdsMessages(channel)) {
      throw new RefusedError(`${name} takes no messages. Name a channel or a post in it.`);
    }
    if (theirs !== "post") {
      throw new RefusedError(`You can't post in ${name} yourself, so I won't post there.`);
    }
    if (ours !== "post") {
      throw new RefusedError(`I have no permission to post in ${name}. An admin can grant it.`);
    }
    return addressOf(channel);
  }

  private async inDm(requesterId: string, personId: string): Promise<Address | undefined> {
    if (personId === requesterId) return this.directory.openDm(personId);
    for (const serverId of this.directory.serverIds) {
      const member = await this.directory.member(serverId, personId);
      if (!member || !(await this.directory.member(serverId, requesterId))) continue;
      if (member.user.bot) throw new RefusedError(`<@${personId}> is an app, and apps cannot DM each other.`);
      return this.directory.openDm(personId);
    }
    return undefined;
  }
}
