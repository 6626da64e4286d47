import type { ConversationsInfoResponse, WebClient } from "@slack/web-api";
import { ignoring, pagesOf } from "./client.js";
import type { Identity } from "./identity.js";
import { isChannel } from "./ids.js";
import { joinedChannels, type Member } from "./members.js";

const MEMBERS_PER_PAGE = 1000;
const MAX_MEMBER_PAGES = 50;

export type Channel = NonNullable<ConversationsInfoResponse["channel"]> & {
  id: string;
  is_frozen?: boolean;
  properties?: { posting_restricted_to?: { type?: string[]; user?: string[] } };
};

/** `<#id|name>` and `<@id>` become the id. */
export function bareTarget(target: string): string {
  return target.trim().replace(/^<[#@](\w+)(?:\|[^<>]*)?>$/, "$1");
}

/** Who can see which channel. Rights depend on it, so Slack is asked anew each time. */
export class Channels {
  constructor(
    private readonly client: WebClient,
    private readonly self: () => Promise<Identity>,
  ) {}

  /** By name, only a channel that Errand is in is found. */
  async idOf(idOrName: string): Promise<string | undefined> {
    if (isChannel(idOrName)) return idOrName;
    const name = idOrName.replace(/^#/, "").toLowerCase();
    for await (const [id, channel] of joinedChannels(this.client)) if (channel.name === name) return id;
    return undefined;
  }

  /** The channel or group DM, if this person could read it. To anyone else it does not exist. */
  async seenBy({ person, workspaces }: Member, id: string): Promise<Channel | undefined> {
    const info = this.client.conversations.info({ channel: id });
    const channel = (await info.catch(ignoring("channel_not_found", "missing_scope")))?.channel;
    if (!channel || channel.is_im) return undefined;
    const isFullMember = !person.guest && workspaces.includes((await this.self()).team);
    if (isFullMember && channel.is_private === false) return { ...channel, id };
    for await (const member of this.membersOf(id)) if (member === person.id) return { ...channel, id };
    return undefined;
  }

  async *membersOf(channel: string): AsyncGenerator<string> {
    const pages = pagesOf(MAX_MEMBER_PAGES, (cursor) =>
      this.client.conversations.members({ channel, cursor, limit: MEMBERS_PER_PAGE }),
    );
    for await (const { members = [] } of pages) yield* members;
  }
}
