import { createHash } from "node:crypto";

export const PLATFORM = "discord";

/** An id begins with the milliseconds since this. */
const EPOCH_MS = Date.UTC(2015, 0);

export const isSnowflake = (id: string): boolean => /^\d{17,20}$/.test(id);
export const isAfter = (id: string, other: string): boolean => BigInt(id) > BigInt(other);
export const timeOf = (id: string): number => Number(BigInt(id) >> 22n) + EPOCH_MS;

/** Where to page from in order to read what was written since this time. */
export function idAt(epochMs: number): string {
  const sinceEpochMs = Math.max(Math.floor(epochMs) - EPOCH_MS, 0);
  return String(BigInt(sinceEpochMs) << 22n);
}

/** The key of an event or a bookmark. */
export const keyFor = (id: string): string => `${PLATFORM}:${id}`;

export function idInKey(key: string): string | undefined {
  return key.startsWith(keyFor("")) ? key.slice(keyFor("").length) : undefined;
}

/** The agent's id for a message names its channel, since an answer meant for a thread may be inline. */
export function handleOf(message: { id: string; channel_id: string }): string {
  return `${message.channel_id}/${message.id}`;
}

export function parseHandle(handle: string): { channelId: string; messageId: string } {
  const [channelId = "", messageId = ""] = handle.split("/");
  return { channelId, messageId };
}

export function nonceFor(key: string, generation: number): string {
  return createHash("sha256").update(`${key}/${generation}`).digest("base64url").slice(0, 25);
}
