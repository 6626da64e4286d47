import type { ConnectContext } from "../../ports/chat-platform.js";
import { RefusedError } from "../../ports/errors.js";
import type { Person, Place } from "../../ports/events.js";
import { bareTarget, type Channel, type Channels } from "./channels.js";
import type { Directory } from "./directory.js";
import { isDirect } from "./ids.js";
import { readLink, type Target } from "./links.js";

/** What Errand may read for someone. */
export class Sources {
  constructor(
    private readonly channels: Channels,
    private readonly directory: Directory,
    private readonly refuseToRead: ConnectContext["refuseToRead"],
  ) {}

  async resolve(requester: Person, from: Place, target = from.channel): Promise<Target> {
    const wanted = bareTarget(target);
    const link = readLink(wanted);
    if (!link && wanted.includes("://")) {
      throw new RefusedError('That is not a link to a Slack message. Use "Copy link" on the message.');
    }
    const id = link?.channel ?? (await this.channels.idOf(wanted));
    if (id === from.channel) return { ...link, channel: id };
    if (requester.app) throw new RefusedError("For another app, I read only the channel where it posted.");

    const channel = id === undefined ? undefined : await this.#seenBy(requester, id);
    // One answer for all, so that nobody here learns of a channel which they cannot see.
    if (!channel || !(channel.is_private === false || from.direct)) {
      const hint = from.direct ? "" : " For a private one, ask me there or in your DM with me.";
      throw new RefusedError(`I found no such channel that both you and I can read from here.${hint}`);
    }
    if (channel.is_member === false)
      throw new RefusedError(`I am not in #${channel.name}. Invite me there first.`);
    const source = { ...from, channel: channel.id, channelName: channel.name, direct: false };
    const refusal = this.refuseToRead(source, from);
    if (refusal) throw new RefusedError(refusal);
    return { ...link, channel: channel.id };
  }

  /** Of a channel or group DM. */
  async canRead(person: Person, channel: string): Promise<boolean> {
    return (await this.#seenBy(person, channel)) !== undefined;
  }

  async #seenBy({ id }: Person, channel: string): Promise<Channel | undefined> {
    const member = isDirect(channel) ? undefined : await this.directory.memberNow(id);
    return member?.isActive ? this.channels.seenBy(member, channel) : undefined;
  }
}
