import {
  type Change,
  type OutboxMessage,
  parseControlId,
  replyKey,
  type Turn,
  turnIdOf,
} from "../../agent/index.js";
import { type Control, isTimeline } from "../../ports/content.js";
import { readerAt } from "../places.js";
import type { EntryBody } from "./entries.js";

// The entries for what Errand sends, apart from its cards.

export function messageBody(message: OutboxMessage, change: Change): EntryBody | undefined {
  const { key, content, onlyFor, file } = message;
  if (!content) return undefined;
  const common = { turn: turnIdOf(key), key, markdown: content.markdown };
  if ("controls" in content) {
    // Cards have events of their own.
    if (!isPrivateAnswer(message, change)) return undefined;
    const { footer, controls } = content;
    return {
      type: "message",
      ...common,
      kind: "text",
      interaction: key,
      footer,
      actions: controls.map(actionOf),
    };
  }
  if (isTimeline(content)) return { type: "progress", ...common };
  if (content.kind === "plan") return { type: "plan", ...common, title: content.title, steps: content.steps };
  if (content.kind === "file") {
    const handle = file && {
      mimeType: file.mimeType,
      bytes: file.bytes,
      stored: file.blob ? { conversationId: change.conversationId, blob: file.blob } : undefined,
    };
    return { type: "file", ...common, name: content.name, text: content.text, ...handle };
  }
  return { type: "message", ...common, kind: content.kind, onlyFor };
}

/** The turn's ending notice or its answer, rather than a remark that follows them. */
export function lastWords(turn: Turn, change: Change): string {
  const own = change.events
    .flatMap((event) => (event.type === "outgoing" ? event.message : []))
    .filter((message) => turnIdOf(message.key) === turn.id && !isTimeline(message.content));
  const said = own.filter(({ content }) => ["text", "notice"].includes(content?.kind ?? ""));
  const message =
    own.find((each) => isPrivateAnswer(each, change)) ??
    said.find(({ key }) => key === replyKey(turn)) ??
    said.findLast(({ content }) => content?.kind === "text") ??
    said.at(-1);
  return message?.content?.markdown ?? "";
}

/** It travels as a card for the sake of its Share button, but no call is behind it. */
function isPrivateAnswer({ key, to, content }: OutboxMessage, { events }: Change): boolean {
  return (
    content?.kind === "question" &&
    readerAt(to) !== undefined &&
    !events.some((event) => event.type === "card" && event.interaction.id === key)
  );
}

export const actionOf = (control: Control): Control => ({
  ...control,
  id: parseControlId(control.id)?.action ?? control.id,
});
