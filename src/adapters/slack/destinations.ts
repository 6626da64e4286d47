import type { WebClient } from "@slack/web-api";
import type { Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Address, Person, Place } from "../../ports/events.js";
import { bareTarget, type Channel, type Channels } from "./channels.js";
import type { Directory } from "./directory.js";
import { placeOf } from "./events.js";
import type { Identity } from "./identity.js";
import { isFile, isUser, PLATFORM } from "./ids.js";
import type { Member } from "./members.js";

/** Slack's words for a channel in which every full member may post. */
const OPEN_TO_MEMBERS = ["regular", "ra", "ee"];

/** Where Errand may post for someone. Rights are asked for anew each time. */
export class Destinations {
  constructor(
    private readonly client: WebClient,
    private readonly directory: Directory,
    private readonly channels: Channels,
    private readonly self: () => Promise<Identity>,
  ) {}

  async resolve(requester: Person, from: Place, target: string): Promise<Address> {
    const wanted = bareTarget(target);
    if (from.direct && wanted === from.channel) return { platform: PLATFORM, channel: from.channel };
    if (wanted.startsWith("@")) {
      throw new RefusedError(`I cannot tell who ${wanted} is by name. Give their id, as in <@U012AB3CD>.`);
    }
    const channel = isUser(wanted)
      ? await this.#openDm(requester, wanted)
      : await this.#checkChannel(requester, from, wanted);
    return { platform: PLATFORM, channel };
  }

  async threadUnder(place: Place, requester: Person, ts: string): ReturnType<Workspace["threadUnder"]> {
    if (isFile(ts)) return undefined;
    const self = await this.self();
    // A stream needs its recipient, who in a Connect channel may be of another team.
    const team = requester.guest ? await this.directory.teamOf(requester.id) : self.team;
    const hints: Address["hints"] = requester.app || !team ? { ts } : { user: requester.id, team, ts };
    const { channel, channelName } = place;
    return {
      place: { ...placeOf(channel, ts, self), ...(channelName && { channelName }) },
      address: { platform: PLATFORM, channel, thread: ts, hints },
    };
  }

  async #openDm(requester: Person, id: string): Promise<string> {
    const sender = await this.#sender(requester);
    if (id !== requester.id) {
      if (sender.person.guest) throw new RefusedError("For a guest, I send DMs only to that guest.");
      const recipient = await this.directory.memberNow(id);
      if (!recipient?.isActive || !recipient.isColleague) {
        throw new RefusedError(
          `${id} is not an active person in this workspace, so I cannot send them a DM.`,
        );
      }
    }
    const { channel } = await this.client.conversations.open({ users: id });
    if (!channel?.id) throw new Error("Slack opened a DM but did not give its id");
    return channel.id;
  }

  async #checkChannel(requester: Person, from: Place, wanted: string): Promise<string> {
    const id = await this.channels.idOf(wanted);
    if (requester.app && id === from.channel) return id;
    const sender = await this.#sender(requester);
    const channel = id === undefined ? undefined : await this.channels.seenBy(sender, id);
    // One answer for both, so that nobody learns of a channel which they cannot see.
    if (!channel || channel.is_mpim) {
      throw new RefusedError(
        `I found no channel ${wanted} that both you and I can post in. If you are in it, invite me there first.`,
      );
    }
    const obstacle = obstacleIn(channel, sender);
    if (obstacle) throw new RefusedError(`I cannot post in #${channel.name}: ${obstacle}.`);
    return channel.id;
  }

  async #sender({ id, app }: Person): Promise<Member> {
    if (app) throw new RefusedError("For another app, I post only in the channel where it posted.");
    const member = await this.directory.memberNow(id);
    if (!member?.isActive) throw new RefusedError("The requester's Slack account is no longer active.");
    return member;
  }
}

function obstacleIn(channel: Channel, { person, isAdmin }: Member): string | undefined {
  if (channel.is_archived) return "it is archived";
  if (channel.is_read_only || channel.is_thread_only || channel.is_frozen) return "it is read-only";
  const { type: kinds = [], user: people = [] } = channel.properties?.posting_restricted_to ?? {};
  const mayPost =
    kinds.length + people.length === 0 ||
    people.includes(person.id) ||
    (!person.guest && kinds.some((kind) => OPEN_TO_MEMBERS.includes(kind) || (kind === "admin" && isAdmin)));
  if (!mayPost) return "posting there is limited to certain people";
  return channel.is_member ? undefined : "I am not in it. Invite me there first";
}
