import { Cron } from "croner";
import { RefusedError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import type { Scope } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { code, literal } from "../../util/wording.js";
import { mayManage } from "../access/rules.js";
import { conversationIdOf } from "../ids.js";
import { localTime } from "../memory/quote.js";
import { loadConversation } from "../runtime/format.js";
import type { Services } from "../runtime/services.js";
import type { Schedule, ScheduleChange } from "./state.js";

/** A channel's schedules live in a conversation of their own, whose due time is the next firing. */
export function clockOf(place: Place): string {
  return conversationIdOf({ ...place, thread: "schedules" });
}

export function nextFiring(cron: string, timeZone: string, after: number): number | undefined {
  return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.getTime();
}

export function applyScheduleChange(schedules: Schedule[], change: ScheduleChange): Schedule[] {
  const id = change.type === "schedule_added" ? change.schedule.id : change.id;
  const others = schedules.filter((schedule) => schedule.id !== id);
  return change.type === "schedule_added" ? [...others, change.schedule] : others;
}

/** Includes the changes that are stored but not yet applied. */
export async function readSchedules(store: Pick<Store, "load">, place: Place): Promise<Schedule[]> {
  const { conversation, inbox } = await loadConversation(store, clockOf(place));
  const changes = inbox.filter(
    (event) => event.type === "schedule_added" || event.type === "schedule_cancelled",
  );
  const schedules = changes.reduce(applyScheduleChange, conversation.schedules);
  return schedules.toSorted((a, b) => a.nextAt - b.nextAt);
}

export async function cancelSchedule(
  { store, post, settings }: { store: Pick<Store, "load">; post: Services["post"]; settings: Settings },
  { place, requester }: Pick<Scope, "place" | "requester">,
  id: string,
): Promise<string> {
  const schedule = (await readSchedules(store, place)).find((candidate) => candidate.id === id);
  if (!schedule) throw new RefusedError("There is no schedule with that id here. `schedules` lists them.");
  if (schedule.creator.id !== requester.id && !mayManage(settings, requester)) {
    throw new RefusedError("Only its creator or an admin can cancel that schedule.");
  }
  await post(clockOf(place), `cancel:${schedule.callId}`, { type: "schedule_cancelled", id });
  return `Cancelled ${describeSchedule(schedule)}`;
}

export function describeSchedule({ id, kind, text, cron, timeZone, nextAt, creator }: Schedule): string {
  const when = `${cron ? `repeats (${code(cron)}), next on` : "on"} ${localTime(nextAt, timeZone, "UTC")}`;
  return `${code(id)}, ${literal(creator.name)}'s ${kind} "${literal(clip(text, 150))}", ${when}`;
}
