import type { Alert } from "../../ports/alerts.js";
import { clip } from "../../util/text.js";
import { literal } from "../../util/wording.js";
import { findInOutbox, notice, release, send } from "../delivery/outbox.js";
import { unlink } from "../guard/links.js";
import { idForEvent } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import type { AlertForwarded, AlertGroup, AlertRaised, Announced } from "./state.js";

const TITLE_LENGTH = 300;

/** A title is outside text, so it can neither format nor mention nor link. */
export const headline = (source: Alert["source"], title: string): string =>
  `**${literal(source.name)}**: ${literal(unlink(clip(title, TITLE_LENGTH)))}`;

export function takeAlert(change: Change, { alert, thread }: AlertRaised): void {
  const { conversation } = change;
  const known = conversation.alerts;
  // Its thread is long out of sight.
  const isOver = known?.waiting.length === 0 && alert.at - (known.firedAt ?? alert.at) > LIMITS.alertGroupMs;
  const group: AlertGroup = known && (alert.isResolved || !isOver) ? known : { waiting: [] };
  conversation.alerts = group;
  // Two posts are looked up side by side, so an alert can arrive after its own end, or an end after the next alert.
  if (alert.at < ((alert.isResolved ? group.firedAt : group.resolvedAt) ?? 0)) return;
  if (alert.isResolved) {
    const { isFiring } = group;
    Object.assign(group, { resolvedAt: alert.at, isFiring: false });
    if (isFiring) group.waiting.push(alert);
    return;
  }
  if (group.waiting.length >= LIMITS.inboxDepth) return;
  Object.assign(group, { firedAt: alert.at, isFiring: true });

  if (group.firstKey === undefined) {
    group.firstKey = alert.key;
    group.thread = thread;
    if (!thread) {
      group.headingKey = idForEvent(change.conversationId, alert.key);
      send(change, group.headingKey, alert.to, notice(headline(alert.source, alert.title)), { keep: true });
    }
  }
  group.waiting.push(alert);
}

export function takeAnnouncement(change: Change, { key, to, markdown }: Announced): void {
  send(change, idForEvent(change.conversationId, key), to, notice(markdown));
}

export function finishForward(change: Change, { key, thread, isDeleted }: AlertForwarded): void {
  const group = change.conversation.alerts;
  if (!group) return;
  if (isDeleted) {
    change.conversation.alerts = undefined;
    for (const alert of group.waiting) takeAlert(change, { type: "alert", alert });
    return;
  }
  const forwarded = group.waiting.find((alert) => alert.key === key);
  if (forwarded) group.firingTitle = forwarded.isResolved ? undefined : forwarded.title;
  group.waiting = group.waiting.filter((alert) => alert.key !== key);
  group.thread = thread;
  if (group.headingKey) release(change, group.headingKey);
  group.headingKey = undefined;
}

/** If the channel refuses the first post, its alerts have nowhere to go. The next one tries afresh. */
export function tendAlerts(change: Change): void {
  const { thread, firstKey, headingKey } = change.conversation.alerts ?? {};
  if (thread || firstKey === undefined || (headingKey && findInOutbox(change, headingKey))) return;
  change.conversation.alerts = undefined;
  change.log.push({ message: "alert dropped", fields: { code: "undeliverable" } });
}
