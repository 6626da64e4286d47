import { DeliveryError } from "../../ports/adapter.js";
import { pause } from "../../util/async.js";
import type { Job } from "../runtime/services.js";
import { Sender } from "./sender.js";
import type { OutboxMessage } from "./state.js";

const PREVIEW_TICK_MS = 250;
const PREVIEW_AFTER_ERROR_MS = 2000;
const REPLICA_RETRY_MS = 500;

/** Makes the platform show this version of the message, once. */
export async function deliver(message: OutboxMessage, job: Job): Promise<void> {
  const { key, version } = message;
  if (mustOutlastFailover(message, job) && !(await job.isReplicated().catch(() => false))) {
    const { finishedParts } = message;
    return job.report({
      type: "delivery_delayed",
      key,
      version,
      finishedParts,
      retryAfterMs: REPLICA_RETRY_MS,
    });
  }
  const sender = new Sender(message, job);
  const failure = await sender.deliver().then(
    () => undefined,
    (error: unknown) => ({ error }),
  );
  if (!failure) {
    const { ids, postedAt } = sender;
    return sender.report({ type: "delivered", key, version, ids, shownAt: Date.now(), postedAt });
  }

  const known = failure.error instanceof DeliveryError ? failure.error : undefined;
  const fields = {
    conversation: job.conversationId,
    key,
    code: known?.code ?? "no_reply",
    err: failure.error,
  };
  if (known?.code === "undeliverable") {
    job.log.error(fields, "delivery failed");
    return job.report({ type: "delivery_failed", key });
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
 * A card that had shown a withdrawal, a denial or a stricter policy could still run if a failover undid
 * that. The card that takes its place waits too, since a word typed under it would go to the old one.
 */
function mustOutlastFailover({ content }: OutboxMessage, job: Job): boolean {
  const isChanging = ({ content, version, status, keep }: OutboxMessage): boolean =>
    // An approved card is kept with no controls. Its write does the waiting, and says so.
    content?.kind === "approval" &&
    version > 0 &&
    status !== "sent" &&
    (!keep || content.controls.length > 0);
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
