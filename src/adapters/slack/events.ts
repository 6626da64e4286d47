import type { AgentSessionStoppedEvent } from "@slack/types";
import type { Address, MessageEvent, Place, StopEvent } from "../../agent/ports/events.js";
import type { Identity } from "./identity.js";
import { isDirect, millisOf, PLATFORM } from "./ids.js";
import { type SlackMessage, wireTextOf } from "./message-text.js";
import { readWireText, withoutMention } from "./wire-text.js";

interface PostedEvent extends SlackMessage {
  type: "message" | "app_mention";
  channel: string;
  ts: string;
  team?: string;
  user_team?: string;
  edited?: object;
}

/** What a person writes. The other subtypes are edits, link previews, joins and the like. */
const SPOKEN_SUBTYPES = new Set([undefined, "thread_broadcast", "file_share", "me_message"]);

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
  const { channel, ts, user, thread_ts: thread = ts } = event;
  const fromApp = event.bot_id || user === self.user || user === "USLACKBOT";
  if (!user || fromApp || event.edited || !SPOKEN_SUBTYPES.has(event.subtype)) return undefined;

  const own = withoutMention(event.text ?? "", self.user);
  const addressed = isDirect(channel) || event.type === "app_mention" || own.mentioned;
  if (!addressed && thread === ts) return undefined;

  const { text, mentions } = readWireText(wireTextOf({ ...event, text: own.text }));
  const team = event.user_team ?? event.team ?? self.team;
  return {
    type: "message",
    // A mention comes as both `message` and `app_mention`, each with its own event id.
    key: `${channel}:${ts}`,
    at: millisOf(ts),
    person: { id: user, name: user },
    place: placeOf(channel, thread, self),
    address: { platform: PLATFORM, channel, thread, hints: { user, team, ts } },
    text,
    addressed,
    mentions: mentions.filter(({ id }) => id !== self.user),
    hasEarlier: thread !== ts && !isDirect(channel),
  };
}

function stopOf(event: AgentSessionStoppedEvent, self: Identity): StopEvent {
  const { channel, user, thread_ts: thread } = event;
  const address: Address = { platform: PLATFORM, channel, thread };
  return {
    type: "stop",
    key: `stop:${channel}:${event.event_ts}`,
    at: millisOf(event.event_ts),
    person: { id: user, name: user },
    place: placeOf(channel, thread, self),
    address,
  };
}

/** The workspace is always Errand's own: in a Connect channel, an event's team can be the writer's. */
function placeOf(channel: string, thread: string, self: Identity): Place {
  const place = { platform: PLATFORM, workspace: self.team, channel };
  return isDirect(channel) ? { ...place, direct: true } : { ...place, thread, direct: false };
}
