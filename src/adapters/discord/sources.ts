import type { ConnectContext } from "../../ports/chat-platform.js";
import { RefusedError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { Api } from "./api.js";
import type { Channel, Directory } from "./directory.js";
import { isSnowflake } from "./ids.js";
import { linksIn } from "./links.js";
import { rulesOf } from "./permissions.js";
import { addressOf, whereIs } from "./places.js";

/** One answer for what is hidden and what does not exist, so that neither can be told from the other. */
const NOT_FOUND =
  "I found no such channel that we can both read. Name one as `#name` or `<#id>`, or give a link to a message.";
const NOT_HERE = "Not everyone here can read that. Ask me there, or in a DM.";

/** Decides what a requester may have Errand read, given who will see the answer. */
export class Sources {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly refuseToRead: ConnectContext["refuseToRead"] | undefined,
  ) {}

  /** `target` is a channel's name, mention or id, or a link. */
  async resolve(
    personId: string,
    from: Place,
    target: string,
  ): Promise<{ channel: Channel; messageId?: string }> {
    const [link] = linksIn(target);
    const id = link?.channelId ?? target.trim().replace(/^<#(\d+)>$/, "$1");
    const ids = isSnowflake(id)
      ? [id]
      : this.directory
          .channelsNamed(id.replace(/^#/, ""))
          .filter(({ serverId }) => from.direct || serverId === from.workspace)
          .map((channel) => channel.id);
    return { channel: await this.oneOf(personId, from, ids), messageId: link?.messageId };
  }

  /** Refuses unless exactly one of these channels may be read. */
  async oneOf(personId: string, from: Place, ids: string[]): Promise<Channel> {
    const readable = (await Promise.all(ids.map((id) => this.readable(personId, id)))).flatMap(
      (each) => each ?? [],
    );
    const allowed = readable
      .filter(
        ({ channel, isPublic }) =>
          from.direct ||
          addressOf(channel).channel === from.channel ||
          (isPublic && channel.serverId === from.workspace),
      )
      .map(({ channel }) => channel);
    const [match, ...others] = allowed;
    if (!match) throw new RefusedError(readable.length > 0 ? NOT_HERE : NOT_FOUND);
    if (others.length > 0) {
      const mentions = allowed.map(({ id }) => `<#${id}>`).join(", ");
      throw new RefusedError(`Several channels have that name. Choose one of ${mentions}.`);
    }
    const refusal = this.refuseToRead?.((await whereIs(match, this.directory)).place, from);
    if (refusal) throw new RefusedError(refusal);
    return match;
  }

  /** Undefined unless this person can read its history themselves. */
  async readable(personId: string, id: string): Promise<{ channel: Channel; isPublic: boolean } | undefined> {
    const channel = await this.directory.channel(id);
    if (!channel?.serverId)
      return channel?.recipientId === personId ? { channel, isPublic: false } : undefined;
    const rules = await rulesOf(this.api, id);
    return (await rules?.showsHistoryTo(personId))
      ? { channel, isPublic: rules?.isPublic === true }
      : undefined;
  }
}
