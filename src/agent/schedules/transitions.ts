import { literal, mention } from "../../util/wording.js";
import { findInOutbox, notice, send } from "../delivery/outbox.js";
import { digest } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import { applyScheduleChange, nextFiring } from "./clock.js";
import type { Firing, Schedule, ScheduleChange } from "./state.js";

/** Fires what is due. The next time is counted from now, so downtime leads to one late firing. */
export function tendSchedules(change: Change): void {
  const { conversation, now } = change;
  for (const schedule of conversation.schedules.filter(({ nextAt }) => nextAt <= now)) {
    // While the platform is down, firings would otherwise pile up.
    if (!conversation.outbox.some(({ key }) => isFrom(schedule, key))) fire(change, schedule);
    const nextAt = schedule.cron ? nextFiring(schedule.cron, schedule.timeZone, now) : undefined;
    if (nextAt === undefined) {
      conversation.schedules = conversation.schedules.filter((other) => other !== schedule);
    } else schedule.nextAt = nextAt;
  }
  // Some channels, such as forums, take no posts at the top. If its own thread refuses too, it cannot run.
  for (const firing of conversation.firings.filter(({ key }) => !findInOutbox(change, key))) {
    conversation.firings = conversation.firings.filter((other) => other !== firing);
    if (!firing.inPlace) announce(change, { ...firing, key: `${firing.key}.t`, inPlace: true });
  }
}

function fire(change: Change, schedule: Schedule): void {
  const { id, kind, text, creator, nextAt, address } = schedule;
  const key = digest([change.conversationId, id, String(nextAt)], 14);
  schedule.lastKey = key;
  schedule.unheardSince ??= change.now;
  if (kind === "task") {
    announce(change, { key, schedule: { ...schedule }, inPlace: schedule.place.parentChannel !== undefined });
  } else {
    send(change, key, address, {
      kind: "text",
      markdown: `Reminder: ${literal(text)}`,
      notify: [creator.id],
    });
  }
}

function announce(change: Change, firing: Firing): void {
  const { creator, text, place, address } = firing.schedule;
  const to = firing.inPlace ? address : { platform: place.platform, channel: place.channel };
  send(change, firing.key, to, notice(`Scheduled by ${mention(creator)}: ${literal(text)}`), { keep: true });
  change.conversation.firings.push(firing);
}

const isFrom = ({ lastKey }: Schedule, key: string): boolean =>
  lastKey !== undefined && key.startsWith(lastKey);

export function noteDelivered({ conversation }: Change, key: string): void {
  for (const schedule of conversation.schedules) if (isFrom(schedule, key)) schedule.unheardSince = undefined;
}

/** Nobody can cancel a schedule in a channel that has been deleted. */
export function noteUndelivered({ conversation, now, log }: Change, key: string): void {
  const schedule = conversation.schedules.find((candidate) => isFrom(candidate, key));
  if (now - (schedule?.unheardSince ?? now) <= LIMITS.undeliveredScheduleMs) return;
  conversation.schedules = conversation.schedules.filter((other) => other !== schedule);
  log.push({ message: "schedule ended", fields: { code: "undeliverable" } });
}

export function finishFiring({ conversation }: Change, { firingKey: key }: { firingKey: string }): void {
  conversation.firings = conversation.firings.filter((firing) => firing.key !== key);
  conversation.outbox = conversation.outbox.filter((message) => message.key !== key);
}

export function changeSchedules({ conversation }: Change, change: ScheduleChange): void {
  conversation.schedules = applyScheduleChange(conversation.schedules, change);
}
