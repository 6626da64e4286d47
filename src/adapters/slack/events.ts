import type { AgentSessionStoppedEvent } from "@slack/types";
import type { Address, MessageEvent, Person, Place, StopEvent } from "../../ports/events.js";
import { attachmentOf } from "./files.js";
import { type Identity, isOwn } from "./identity.js";
import { isDirect, millisOf, PLATFORM } from "./ids.js";
import { appOf, type SlackMessage, wireTextOf } from "./message-text.js";
import { readWireText, withoutMention } from "./wire-text.js";

interface PostedEvent extends SlackMessage {
  type: "message" | "app_mention";
  channel: string;
  channel_type?: string;
  ts: string;
  team?: string;
  user_team?: string;
  edited?: object;
}

/** What a person or an app writes. The other subtypes are edits, link previews, joins and the like. */
const SPOKEN_SUBTYPES = new Set([undefined, "thread_broadcast", "file_share", "me_message", "bot_message"]);

/** The agent's form of an Events API event, if it could concern Errand. */
export function eventOf(
  event: PostedEvent | AgentSessionStoppedEvent | undefined,
  self: Identity,
): MessageEvent | StopEvent | undefined {
  if (event?.type === "agent_session_stopped") return stopOf(event, self);
  if (event?.type === "message" || event?.type === "app_mention") return messageOf(event, self);
  return undefined;
}

function messageOf(event: PostedEvent, self: Identity): MessageEvent | undefined {
  if (isOwn(event, self) || event.edited || !SPOKEN_SUBTYPES.has(event.subtype)) return undefined;
  const app = appOf(event);
  return app ? appPostOf(event, app, self) : personsMessageOf(event, self);
}

function personsMessageOf(event: PostedEvent, self: Identity): MessageEvent | undefined {
  const { channel, ts, user, thread_ts: thread = ts } = event;
  if (!user || user === "USLACKBOT") return undefined;
  const own = withoutMention(event.text ?? "", self.user);
  const addressed = isDirect(channel) || event.type === "app_mention" || own.mentioned;
  if (!addressed && thread === ts) return undefined;

  const team = event.user_team ?? event.team ?? self.team;
  const message = postOf({ ...event, text: own.text }, { id: user, name: user }, { user, team }, self);
  return { ...message, addressed };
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
  const { text, mentions } = readWireText(person.app ? withoutMention(wire, self.user).text : wire);
  return {
    type: "message",
    // A mention comes as both `message` and `app_mention`, each with its own event id.
    key: `${channel}:${ts}`,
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
