import type { Block, KnownBlock, MessageMetadata } from "@slack/types";
import type { Parcel } from "../../ports/adapter.js";
import type { SlackMessage } from "./message-text.js";
import type { SlackPart } from "./render.js";

const EVENT_TYPE = "errand_message";
const BLOCK_PREFIX = "errand_file:";

/** Rides on each message, so that any process can later tell which one it is and what it holds. */
interface Label {
  key?: string;
  kind?: SlackPart["kind"];
}

export function metadataFor({ key, part }: Parcel<SlackPart>): MessageMetadata {
  return { event_type: EVENT_TYPE, event_payload: { key, kind: part.kind } satisfies Label };
}

/** An upload takes no metadata, so its key rides in the id of its caption's first block. */
export function withKey(blocks: KnownBlock[], key: string): KnownBlock[] {
  return blocks.map((block, index) => (index === 0 ? { ...block, block_id: BLOCK_PREFIX + key } : block));
}

export function labelOf({ metadata, blocks = [] }: SlackMessage): Label | undefined {
  if (metadata?.event_type === EVENT_TYPE) return metadata.event_payload;
  const id = (blocks as Block[])[0]?.block_id;
  return id?.startsWith(BLOCK_PREFIX) ? { key: id.slice(BLOCK_PREFIX.length), kind: "file" } : undefined;
}

/** What the messages of one approval card share: their key, less the number of the part. */
export function approvalKeyOf(message: SlackMessage): string | undefined {
  const { kind, key } = labelOf(message) ?? {};
  return kind === "approval" ? key?.replace(/\.[^.]*$/, "") : undefined;
}

/**
 * Only an answer's first part is streamed. An open stream has no label, so after a crash it could
 * not be told from that of another part.
 */
export function isStreamable(key: string): boolean {
  return key.endsWith(".0");
}
