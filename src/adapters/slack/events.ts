import type { AgentSessionStoppedEvent } from "@slack/types";
import type { Address, MessageEvent, Person, Place, StopEvent } from "../../ports/events.js";
import { embedsOf } from "./embeds.js";
import { attachmentOf } from "./files.js";
import { type Identity, isOwn } from "./identity.js";
import { isDirect, keyOf, millisOf, PLATFORM, SLACKBOT } from "./ids.js";
import { appOf, type Posted, wireTextOf } from "./message-text.js";
import { readWireText, withoutMention } from "./wire-text.js";

interface PostedEvent extends Posted {
  type: "message" | "app_mention";
  channel: string;
  channel_type?: string;
  team?: string;
  user_team?: string;
  edited?: object;
  /** These come with a change or a deletion. */
  message?: Posted & { edited?: object };
  previous_message?: Posted;
  deleted_ts?: string;
}

type SlackEvent = PostedEvent | AgentSessionStoppedEvent | undefined;

/** What a person or an app writes. The other subtypes are edits, link previews, joins and the like. */
const SPOKEN_SUBTYPES = new Set([undefined, "thread_broadcast", "file_share", "me_message", "bot_message"]);

/** The agent's form of an Events API event, if it could concern Errand. `isPerson` tells people from bots' users. */
export async function eventOf(
  event: SlackEvent,
  self: Identity,
  isPerson: (user: string) => Promise<boolean>,
): Promise<MessageEvent | StopEvent | undefined> {
  if (event?.type === "agent_session_stopped") return stopOf(event, self);
  if (event?.type !== "message" && event?.type !== "app_mention") return undefined;
  const post = event.subtype === "message_changed" ? mentionEditedIn(event, self) : event;
  if (!post || isOwn(post, self) || !SPOKEN_SUBTYPES.has(post.subtype)) return undefined;

  const app = appOf(post);
  const message = personsMessageOf(post, self);
  if (!app) return message;
  // A post through an app's user token differs from its bot's own only in who the user is.
  if (message && (await isPerson(message.person.id))) return { ...message, via: app.name };
  return post.edited ? undefined : appPostOf(post, app, self);
}

/** The arguments for `Intake.retract`, if this event is a deletion. */
export function deletionOf(event: SlackEvent, self: Identity): [place: Place, key?: string] | undefined {
  if (event?.type !== "message") return undefined;
  const { channel, subtype, message, previous_message: previous, deleted_ts: ts } = event;
  // A parent with replies leaves a tombstone, and its thread goes on.
  if (subtype === "message_changed" && message?.subtype === "tombstone") {
    return [placeOf(channel, message.ts, self), keyOf(channel, message.ts)];
  }
  if (subtype !== "message_deleted" || !ts) return undefined;
  const place = placeOf(channel, previous?.thread_ts ?? ts, self);
  if (place.thread === ts) return [place];
  return previous && isOwn(previous, self) ? undefined : [place, keyOf(channel, ts)];
}

/** Slack also reports a new preview or reply as a change. */
function mentionEditedIn(event: PostedEvent, self: Identity): PostedEvent | undefined {
  const { channel, message, previous_message: previous } = event;
  const mentions = ({ text = "" }: Partial<Posted> = {}): boolean =>
    withoutMention(text, self.user).mentioned;
  const isNew = message?.edited && mentions(message) && !mentions(previous);
  return isNew ? { ...message, type: "message", channel } : undefined;
}

function personsMessageOf(event: PostedEvent, self: Identity): MessageEvent | undefined {
  const { channel, ts, user, thread_ts: thread = ts } = event;
  if (!user || user === SLACKBOT) return undefined;
  const own = withoutMention(event.text ?? "", self.user);
  const addressed = isDirect(channel) || event.type === "app_mention" || own.mentioned;
  if (!addressed && thread === ts) return undefined;

  const team = event.user_team ?? event.team ?? self.team;
  const message = postOf({ ...event, bot_id: undefined }, { id: user, name: user }, { user, team }, self);
  const embeds = embedsOf(event);
  return {
    ...message,
    addressed,
    ...(embeds.length > 0 && { embeds }),
    ...(event.edited && { edited: true }),
  };
}

/** Errand answers in threads and DMs, so it hears no app there, and two bots cannot loop. */
function appPostOf(event: PostedEvent, app: Person, self: Identity): MessageEvent | undefined {
  const { type, channel, channel_type, ts, thread_ts: thread = ts, bot_id: bot = "" } = event;
  if (type !== "message" || thread !== ts || isDirect(channel) || channel_type === "mpim") return undefined;
  return postOf(event, app, { bot }, self);
}

function postOf(event: PostedEvent, person: Person, hints: Address["hints"], self: Identity): MessageEvent {
  const { channel, ts, thread_ts: thread = ts, files = [] } = event;
  const wire = wireTextOf({ ...event, files: [] });
  const { text, mentions } = readWireText(withoutMention(wire, self.user).text);
  return {
    type: "message",
    key: keyOf(channel, ts),
    at: millisOf(ts),
    person,
    place: placeOf(channel, thread, self),
    address: { platform: PLATFORM, channel, thread, hints: { ...hints, ts } },
    text,
    addressed: false,
    mentions: mentions.filter(({ id }) => id !== self.user),
    hasEarlier: thread !== ts && !isDirect(channel),
    ...(files.length > 0 && { attachments: files.map(attachmentOf) }),
  };
}

function stopOf(event: AgentSessionStoppedEvent, self: Identity): StopEvent {
  const { channel, user, thread_ts: thread } = event;
  return {
    type: "stop",
    key: `stop:${channel}:${event.event_ts}`,
    at: millisOf(event.event_ts),
    person: { id: user, name: user },
    place: placeOf(channel, thread, self),
    address: { platform: PLATFORM, channel, thread },
  };
}

/** The workspace is always Errand's own: in a Connect channel, an event's team can be the writer's. */
export function placeOf(channel: string, thread: string, self: Identity): Place {
  const place = { platform: PLATFORM, workspace: self.team, channel };
  return isDirect(channel) ? { ...place, direct: true } : { ...place, thread, direct: false };
}
