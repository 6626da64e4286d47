import { type Block, checkBlocks, checkReplacement, MARKDOWN_LIMIT, read, unescapeText } from "./blocks.js";
import { DIRECTORY_METHODS, needScope } from "./directory.js";
import { FILE_METHODS } from "./files.js";
import type { Args, Method } from "./method.js";
import { demand, Refusal } from "./refusal.js";
import { BOT, BOT_USER, type Message, TEAM, type Team } from "./team.js";
import { VIEW_METHODS } from "./views.js";

const parse = <T>(json: string | undefined) => (json === undefined ? undefined : (JSON.parse(json) as T));
const isOn = (flag: string | undefined) => flag === "true" || flag === "1";

function contentOf(args: Args, maxText: number): Pick<Message, "text" | "blocks"> {
  const { text = "", markdown_text: markdown } = args;
  const conflict = markdown !== undefined && (args.text !== undefined || args.blocks !== undefined);
  demand(!conflict, "markdown_text_conflict", "markdown_text excludes text and blocks");
  const blocks = markdown ? [{ type: "markdown", text: markdown }] : parse<Block[]>(args.blocks);
  demand(text || blocks, "no_text", "an empty message");
  demand(text.length <= maxText, "msg_too_long", `${text.length} characters of text`);
  if (blocks) checkBlocks(blocks, 50);
  return { text, blocks };
}

function metadataOf(args: Args) {
  const metadata = parse<{ event_type?: string; event_payload?: object }>(args.metadata);
  const valid = !metadata || (metadata.event_type && metadata.event_payload);
  demand(valid, "invalid_metadata_format", "metadata needs event_type and event_payload");
  return metadata;
}

function ownMessage({ channel, ts }: Args, team: Team) {
  const message = team.message(channel, ts);
  demand(message.user === BOT_USER, "cant_update_message", "the message is someone else's");
  return message;
}

function streamedText(args: Args) {
  const chunks = parse<{ type: string; text?: string }[]>(args.chunks) ?? [];
  const valid = chunks.every((chunk) => chunk.type !== "markdown_text" || chunk.text);
  demand(valid, "invalid_chunks", "an empty markdown_text chunk");
  return args.markdown_text ?? chunks.map((chunk) => chunk.text ?? "").join("");
}

function extendStream(args: Args, team: Team) {
  const message = ownMessage(args, team);
  const state = team.streamState(message);
  if (state !== "live") {
    throw new Refusal(state === "halted" ? "stopped_by_user" : "message_not_in_streaming_state");
  }
  const mixed = message.stream?.chunked ? args.markdown_text : args.chunks;
  demand(mixed === undefined, "streaming_mode_mismatch", "chunks mixed with markdown_text");
  const text = message.text + streamedText(args);
  demand(text.length <= MARKDOWN_LIMIT, "msg_too_long", `a stream of ${text.length} characters`);
  team.changed(Object.assign(message, { text, blocks: [{ type: "markdown", text }] }));
  return message;
}

function page(args: Args, messages: Message[], team: Team, parent: Message[] = []) {
  const { oldest = "0", latest = "Infinity", cursor = "0", limit = "100" } = args;
  demand(Number(limit) <= 1000, "invalid_limit", `a limit of ${limit}`);
  const matching = messages.filter(({ ts }) => Number(ts) > Number(oldest) && Number(ts) < Number(latest));
  const end = Number(cursor) + Number(limit);
  const withMetadata = isOn(args.include_all_metadata);
  return {
    messages: [...parent, ...matching.slice(Number(cursor), end)].map((message) =>
      team.onWire(message, { withMetadata }),
    ),
    has_more: end < matching.length,
    response_metadata: { next_cursor: end < matching.length ? String(end) : "" },
  };
}

const author = { user: BOT_USER, bot_id: BOT };

export const METHODS: Record<string, Method> = {
  "auth.test": {
    run: () => ({
      url: "https://acme.slack.com/",
      team_id: TEAM,
      user: "Errand",
      user_id: BOT_USER,
      bot_id: BOT,
    }),
  },
  "apps.connections.open": { run: (_, { socketUrl }) => ({ url: socketUrl() }) },

  "chat.postMessage": {
    scope: "chat:write",
    action: "post",
    run(args, { team, echo }) {
      const { id: channel } = team.channel(args.channel);
      if (team.closedDms.has(channel)) throw new Refusal("messages_tab_disabled");
      const body = { ...contentOf(args, 40_000), metadata: metadataOf(args) };
      const message = team.add({ channel, thread_ts: args.thread_ts, ...author, ...body });
      team.changed(message);
      echo(message);
      return { channel, ts: message.ts, message: team.onWire(message) };
    },
  },
  "chat.postEphemeral": {
    scope: "chat:write",
    perMinute: 100,
    action: "post",
    run(args, { team }) {
      const { user = "", thread_ts: thread } = args;
      const channel = team.channel(args.channel);
      if (!team.users.has(user)) throw new Refusal("user_not_in_channel");
      const { text, blocks } = contentOf(args, 40_000);
      // Slack accepts one for a thread that has no reply yet, and shows it to nobody.
      if (!thread || channel.threads.has(thread)) {
        const shown = blocks ? read(blocks).text : unescapeText(text);
        team.whispers.set(user, [...(team.whispers.get(user) ?? []), shown]);
      }
      return { message_ts: team.newTs() };
    },
  },
  "chat.update": {
    scope: "chat:write",
    perMinute: 50,
    action: "edit",
    run(args, { team, echo }) {
      const message = ownMessage(args, team);
      if (team.streamState(message) === "live") throw new Refusal("streaming_state_conflict");
      const content = contentOf(args, 4000);
      checkReplacement(message.blocks, content.blocks);
      Object.assign(message, content, { metadata: metadataOf(args) ?? message.metadata });
      team.changed(message, { edit: true });
      echo(message, "message_changed");
      return { channel: message.channel, ts: message.ts };
    },
  },
  "chat.getPermalink": {
    run({ channel, message_ts }, { team }) {
      const { ts } = team.message(channel, message_ts);
      return { channel, permalink: `https://acme.slack.com/archives/${channel}/p${ts.replace(".", "")}` };
    },
  },
  "chat.delete": {
    scope: "chat:write",
    perMinute: 50,
    run(args, { team }) {
      team.remove(ownMessage(args, team));
      return {};
    },
  },

  "chat.startStream": {
    scope: "chat:write",
    perMinute: 20,
    action: "post",
    run(args, { team, echo }) {
      const { id: channel, type } = team.channel(args.channel);
      demand(args.thread_ts, "invalid_arguments", "a stream needs thread_ts");
      for (const field of type === "im" ? [] : ["recipient_user_id", "recipient_team_id"]) {
        demand(args[field], `missing_${field}`, `a stream in a channel needs ${field}`);
      }
      const text = streamedText(args);
      demand(text.length <= MARKDOWN_LIMIT, "msg_too_long", `a stream of ${text.length} characters`);
      const stream = { state: "live" as const, chunked: args.markdown_text === undefined, since: Date.now() };
      const blocks = [{ type: "markdown", text }];
      const message = team.add({ channel, thread_ts: args.thread_ts, ...author, text, blocks, stream });
      team.changed(message);
      team.statuses.set(`${channel}:${args.thread_ts}`, "processing");
      echo(message);
      return { channel, ts: message.ts };
    },
  },
  "chat.appendStream": {
    scope: "chat:write",
    perMinute: 100,
    action: "edit",
    run(args, { team }) {
      demand(args.chunks ?? args.markdown_text, "invalid_arguments", "nothing to append");
      return { channel: args.channel, ts: extendStream(args, team).ts };
    },
  },
  "chat.stopStream": {
    scope: "chat:write",
    perMinute: 20,
    action: "edit",
    run(args, { team, echo }) {
      const metadata = metadataOf(args);
      const message = Object.assign(extendStream(args, team), { metadata });
      team.endStream(message, "stopped");
      team.statuses.set(`${message.channel}:${message.thread_ts}`, args.session_status ?? "active");
      echo(message, "message_changed");
      return { channel: message.channel, ts: message.ts };
    },
  },
  "agents.sessions.setStatus": {
    scope: "assistant:write",
    run({ channel_id, thread_ts, status = "" }, { team }) {
      demand(thread_ts, "thread_ts_required", "a session needs thread_ts");
      demand(/^(active|processing|suspended|closed)$/.test(status), "invalid_status", `status ${status}`);
      team.statuses.set(`${team.channel(channel_id).id}:${thread_ts}`, status);
      return { status };
    },
  },

  "conversations.replies": {
    perMinute: 50,
    run(args, { team, scopes }) {
      const channel = team.channel(args.channel);
      needScope(channel, "history", scopes);
      const parent = channel.messages.get(args.ts ?? "");
      if (!parent) throw new Refusal("thread_not_found");
      return page(args, channel.threads.get(parent.ts) ?? [], team, [parent]);
    },
  },
  "conversations.history": {
    perMinute: 50,
    run(args, { team, scopes }) {
      const channel = team.channel(args.channel);
      needScope(channel, "history", scopes);
      return page(args, (channel.threads.get("") ?? []).toReversed(), team);
    },
  },
  ...DIRECTORY_METHODS,
  ...FILE_METHODS,
  ...VIEW_METHODS,
};
