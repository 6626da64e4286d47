import { hash } from "node:crypto";
import type { Place } from "../ports/events.js";

export function digest(parts: string[], length: number): string {
  return hash("sha256", JSON.stringify(parts)).slice(0, length);
}

export function channelIdOf(place: Place): string {
  return digest([place.platform, place.workspace, place.channel], 20);
}

export function conversationIdOf(place: Place): string {
  return `${channelIdOf(place)}-${digest([place.thread ?? ""], 16)}`;
}

/** Derived, not random, so that transitions stay pure and a replayed event yields the same keys. */
export function idForEvent(conversationId: string, eventKey: string): string {
  return digest([conversationId, eventKey], 14);
}

/** The turn, or the event that began none, from which a reply's key was made. */
export const turnIdOf = (key: string): string => key.slice(0, 14);

/** Short enough to type, and never a word, so that `forget f3a90c` cannot be a sentence. */
export function typableId(prefix: "f" | "g" | "s", seed: string, taken: { id: string }[]): string {
  const hex = digest([seed], 8);
  const id = `${prefix}${Number.parseInt(hex.slice(4), 16) % 10}${hex.slice(0, 4)}`;
  return taken.some((other) => other.id === id) ? typableId(prefix, `${seed}+`, taken) : id;
}

export const historyJournal = (conversationId: string): string => `${conversationId}-history`;
/** For a list across conversations, which has a part in each shard since a commit can reach no other. */
export const shardJournal = (shard: number, name: string): string =>
  `${shard.toString(16).padStart(2, "0")}-${name}`;
export const exchangeJournal = (place: Place): string => `${channelIdOf(place)}-exchanges`;
export const factJournal = (place: Place): string => `${channelIdOf(place)}-facts`;

const ACTIONS = [
  "approve",
  "allow",
  "edit",
  "deny",
  "reason",
  "ran",
  "again",
  "giveup",
  "undo",
  "share",
  "other",
] as const;

/** `o3` picks a question's fourth option. `other`, `reason` and `edit` open a form. */
export type Action = (typeof ACTIONS)[number] | `o${number}`;

export interface ControlTarget {
  conversationId: string;
  interactionId: string;
  action: Action;
}

export function controlId({ conversationId, interactionId, action }: ControlTarget): string {
  return `${conversationId}.${interactionId}.${action}`;
}

const CONTROL_ID = new RegExp(
  String.raw`^([0-9a-f]{20}-[0-9a-f]{16})\.([0-9a-f]{14}\.\d{1,5})\.(${ACTIONS.join("|")}|o\d{1,2})$`,
);

export function parseControlId(id: string): ControlTarget | undefined {
  const [, conversationId, interactionId, action] = CONTROL_ID.exec(id) ?? [];
  if (!conversationId || !interactionId) return undefined;
  return { conversationId, interactionId, action: action as Action };
}
