import type { Alert } from "../../ports/alerts.js";
import { pause } from "../../util/async.js";
import { MINUTE_MS } from "../../util/time.js";
import { conversationIdOf } from "../ids.js";
import { LIMITS } from "../limits.js";
import { loadConversation } from "../runtime/format.js";
import { adapterFor, type Job } from "../runtime/services.js";
import type { Thread } from "./state.js";

const FIRST_RETRY_MS = 250;

/** Hands an alert to its thread, as a message from its source. The event's key makes a repeat harmless. */
export async function forwardAlert(alert: Alert, job: Job): Promise<void> {
  const { at, source, text, title, isResolved, instructions } = alert;
  const { alerts: group } = job.current();
  if (
    group?.thread &&
    (await loadConversation(job.store, conversationIdOf(group.thread.place))).conversation.isDeleted
  ) {
    return job.report({ type: "alert_forwarded", key: alert.key, isDeleted: true });
  }
  const thread = group?.thread ?? (await patiently(() => threadUnderHeading(alert, job), job));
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

/** The platform has just taken the heading, so this is an outage, and is waited out as a delivery would. */
async function patiently<Result>(attempt: () => Promise<Result>, { log, signal }: Job): Promise<Result> {
  const deadline = Date.now() + LIMITS.deliveryMs;
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(2 * waitMs, MINUTE_MS)) {
    try {
      return await attempt();
    } catch (error) {
      log.warn({ err: error }, "could not open an alert's thread");
      if (Date.now() > deadline || !(await pause(waitMs, signal))) throw error;
    }
  }
}
