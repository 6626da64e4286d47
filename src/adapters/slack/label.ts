import type { MessageMetadata } from "@slack/types";
import type { Parcel } from "../../agent/ports/adapter.js";
import type { SlackMessage } from "./message-text.js";
import type { SlackPart } from "./render.js";

const EVENT_TYPE = "errand_message";

/** Rides on each message, so that any process can later tell which one it is and what it holds. */
interface Label {
  key?: string;
  kind?: SlackPart["kind"];
}

export function metadataFor({ key, part }: Parcel<SlackPart>): MessageMetadata {
  return { event_type: EVENT_TYPE, event_payload: { key, kind: part.kind } satisfies Label };
}

export function labelOf({ metadata }: SlackMessage): Label | undefined {
  return metadata?.event_type === EVENT_TYPE ? metadata.event_payload : undefined;
}

/**
 * Only an answer's first part is streamed. An open stream has no label, so after a crash it could
 * not be told from that of another part.
 */
export function isStreamable(key: string): boolean {
  return key.endsWith(".0");
}
