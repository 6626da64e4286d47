import type { OutboxMessage } from "../delivery/state.js";
import { conversationIdOf } from "../ids.js";
import { adapterFor, type Job } from "../runtime/services.js";
import type { Firing } from "./state.js";

/** Starts a scheduled task as its creator, under its announcement. The event's key makes a repeat harmless. */
export async function fire(
  { key, schedule, inPlace }: Firing,
  announcement: OutboxMessage,
  job: Job,
): Promise<void> {
  const { creator, text } = schedule;
  const topLevel = { ...schedule.place, thread: undefined };
  const { workspace } = adapterFor(job, topLevel.platform);
  const thread = inPlace
    ? schedule
    : await workspace?.threadUnder(topLevel, creator, announcement.ids[0] ?? "");
  const { place, address } = thread ?? { place: topLevel, address: announcement.to };
  const at = Date.now();
  await job.post(conversationIdOf(place), key, {
    type: "message",
    scheduled: true,
    exposure: schedule.exposure,
    key,
    at,
    receivedAt: at,
    person: creator,
    place,
    address,
    text,
    addressed: true,
    mentions: [],
    hasEarlier: false,
  });
  await job.report({ type: "fired", firingKey: key });
}
