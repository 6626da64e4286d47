import type { Alert } from "../../ports/alerts.js";
import { conversationIdOf } from "../ids.js";
import { adapterFor, type Job } from "../runtime/services.js";
import type { Thread } from "./state.js";

/** Hands an alert to its thread, as a message from its source. The event's key makes a repeat harmless. */
export async function forwardAlert(alert: Alert, job: Job): Promise<void> {
  const { at, source, text, title, isResolved, instructions } = alert;
  const { alerts: group } = job.current();
  const thread = group?.thread ?? (await threadUnderHeading(alert, job));
  const key = `forwarded:${source.id}:${alert.key}`;
  // Slack takes one post a second in a channel, so repeats would hold up new alerts.
  const isShown = alert.key === group?.firstKey || (!isResolved && title === group?.firingTitle);
  if (thread) {
    await job.post(conversationIdOf(thread.place), key, {
      type: "message",
      alert: { groupId: job.conversationId, title: isShown ? undefined : title, isResolved, instructions },
      key,
      at,
      receivedAt: Date.now(),
      person: source,
      ...thread,
      text,
      addressed: false,
      mentions: [],
      hasEarlier: false,
    });
  }
  await job.report({ type: "alert_forwarded", key: alert.key, thread });
}

async function threadUnderHeading({ to, source }: Alert, job: Job): Promise<Thread | undefined> {
  const { workspace } = adapterFor(job, to.platform);
  const place = await workspace?.placeAt?.(to);
  if (!place) return undefined;
  const { alerts, outbox } = job.current();
  const [id = ""] = outbox.find(({ key }) => key === alerts?.headingKey)?.ids ?? [];
  const thread = await workspace?.threadUnder(place, source, id);
  return thread ? { ...thread, place: { ...place, ...thread.place } } : { place, address: to };
}
