import type { AppendResult, Backend } from "../../ports/store.js";
import { isStop } from "../commands/parse.js";
import { LIMITS } from "../limits.js";
import type { StoredEvent } from "./inputs.js";

/** If the wake is lost, the sweep finds the event this much later. */
const WAKE_GRACE_MS = 1000;

export async function postEvent(
  backend: Backend,
  conversationId: string,
  key: string,
  event: StoredEvent,
): Promise<void> {
  if ((await append(backend, conversationId, key, event)) === "full") throw new Error("The inbox is full.");
}

/** Stores an event and wakes its conversation: with `wakesAtOnce`, in the same round trip. */
export async function append(
  { store, scheduler }: Backend,
  conversationId: string,
  key: string,
  event: StoredEvent,
  { wakesAtOnce = false } = {},
): Promise<AppendResult> {
  // A flood of messages must leave room for the click or the stop that ends it.
  const isOrdinary = event.type === "message" && !isStop(event.text);
  const appending = store.append({
    conversationId,
    key,
    event,
    dueAt: Date.now() + WAKE_GRACE_MS,
    maxDepth: isOrdinary ? LIMITS.inboxDepth : 2 * LIMITS.inboxDepth,
    onlyIfKnown:
      event.type === "retracted" || (event.type === "message" && !event.addressed && !event.person.app),
  });
  if (wakesAtOnce) void scheduler.wake(conversationId);
  const result = await appending;
  if (result === "stored" && !wakesAtOnce) void scheduler.wake(conversationId);
  return result;
}
