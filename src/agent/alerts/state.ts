import type { Alert } from "../../ports/alerts.js";
import type { Address, Place } from "../../ports/events.js";
import { conversationIdOf } from "../ids.js";

export interface Thread {
  place: Place;
  address: Address;
}

export interface AlertRaised {
  type: "alert";
  alert: Alert;
  /** Under the app's own post, if it made one. */
  thread?: Thread;
}

/** Errand's own word to a channel, about a source. */
export interface Announced {
  type: "announced";
  key: string;
  to: Address;
  markdown: string;
}

export interface AlertForwarded {
  type: "alert_forwarded";
  key: string;
  /** Absent if the channel could not be found. */
  thread?: Thread;
  /** Someone has deleted the group's thread, so the alert is still to be forwarded. */
  isDeleted?: boolean;
}

/** Alerts with one key. They pass through here, in order, on their way to their thread. */
export interface AlertGroup {
  waiting: Alert[];
  thread?: Thread;
  /** The key of the alert that the thread is under. */
  firstKey?: string;
  /** Until there is a thread: the outbox key of the post that will begin it. */
  headingKey?: string;
  /** What the thread last said is firing. */
  firingTitle?: string;
  /** It has fired since it was last resolved. */
  isFiring?: boolean;
  firedAt?: number;
  resolvedAt?: number;
}

/** A group is a conversation of its own, so that one worker at a time decides where its alerts go. */
export function groupIdOf({
  to,
  source,
  groupKey,
  key,
}: Pick<Alert, "to" | "source" | "groupKey" | "key">): string {
  const thread = JSON.stringify(["alerts", source.id, groupKey ?? [key]]);
  return conversationIdOf({ ...to, workspace: "", thread, direct: false });
}
