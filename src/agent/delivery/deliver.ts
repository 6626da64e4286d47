import { DeliveryError } from "../../ports/adapter.js";
import { pause } from "../../util/async.js";
import { REPLICA_RETRY_MS } from "../limits.js";
import type { Job } from "../runtime/services.js";
import { Sender } from "./sender.js";
import type { OutboxMessage } from "./state.js";

const PREVIEW_TICK_MS = 250;
const PREVIEW_AFTER_ERROR_MS = 2000;

/** Makes the platform show this version of the message, once. */
export async function deliver(message: OutboxMessage, job: Job): Promise<void> {
  const { key, version } = message;
  if (mustOutlastFailover(message, job) && !(await job.isReplicated())) {
    const { finishedParts } = message;
    return job.report({
      type: "delivery_delayed",
      key,
      version,
      finishedParts,
      retryAfterMs: REPLICA_RETRY_MS,
      unreplicated: true,
    });
  }
  const sender = new Sender(message, job);
  const failure = await sender.deliver().then(
    () => undefined,
    (error: unknown) => ({ error }),
  );
  if (failure) await reportFailure(message, failure.error, sender, job);
  else {
    const { ids, postedAt } = sender;
    await sender.report({ type: "delivered", key, version, ids, shownAt: Date.now(), postedAt });
  }
  // Only now, since the report rejects too if the fault was the store's, or this worker has been replaced.
  if (message.content) job.observer?.sent?.(message.to.platform, failure);
}

function reportFailure(
  { key, version }: OutboxMessage,
  error: unknown,
  sender: Sender,
  job: Job,
): Promise<void> {
  const known = error instanceof DeliveryError ? error : undefined;
  const fields = { conversation: job.conversationId, key, code: known?.code ?? "no_reply", err: error };
  if (known?.code === "undeliverable") {
    job.log.error(fields, "delivery failed");
    return job.report({ type: "delivery_failed", key, reason: known.message });
  }
  job.log.warn(fields, "delivery delayed");
  const retryAfterMs = known?.code === "rate_limited" ? known.retryAfterMs : undefined;
  return sender.report({
    type: "delivery_delayed",
    key,
    version,
    finishedParts: sender.finishedParts,
    retryAfterMs,
  });
}

/**
 * A card is changed only to what a failover cannot undo, or one that reads "Denied" could be open again.
 * A new card waits with it, since a word typed under that would go to the old one.
 */
function mustOutlastFailover({ content }: OutboxMessage, job: Job): boolean {
  const isChanging = ({ content, version, status }: OutboxMessage): boolean =>
    content?.kind === "approval" && version > 0 && status !== "sent";
  return content?.kind === "approval" && job.current().outbox.some(isChanging);
}

/** Shows the latest of the streamed text until the draft is replaced. Nothing depends on it. */
export async function preview(message: OutboxMessage, job: Job): Promise<void> {
  const sender = new Sender(message, job);
  do {
    try {
      await sender.preview(job.drafts.get(message.key)?.() ?? "");
    } catch (error) {
      job.log.debug({ conversation: job.conversationId, err: error }, "preview failed");
      await pause(PREVIEW_AFTER_ERROR_MS, job.signal);
    }
  } while (await pause(PREVIEW_TICK_MS, job.signal));
}
