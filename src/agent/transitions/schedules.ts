import { digest } from "../ids.js";
import type { Address } from "../ports/events.js";
import { nextFiring } from "../schedules.js";
import type { Schedule } from "../state.js";
import { literal, mention } from "../wording.js";
import type { Change } from "./change.js";
import { findLetter, notice, send } from "./outbox.js";

/** Fires what is due. The next time is counted from now, so downtime leads to one late firing. */
export function tendSchedules(change: Change): void {
  const { conversation, now } = change;
  for (const schedule of conversation.schedules.filter(({ nextAt }) => nextAt <= now)) {
    fire(change, { ...schedule });
    const nextAt = schedule.cron ? nextFiring(schedule.cron, schedule.timeZone, now) : undefined;
    if (nextAt === undefined)
      conversation.schedules = conversation.schedules.filter((other) => other !== schedule);
    else schedule.nextAt = nextAt;
  }
  // A firing whose announcement could not be posted has nowhere to run.
  conversation.firings = conversation.firings.filter(({ key }) => findLetter(change, key));
}

function fire(change: Change, schedule: Schedule): void {
  const { id, kind, text, creator, nextAt } = schedule;
  const key = digest([change.conversationId, id, String(nextAt)], 14);
  if (kind === "reminder") {
    const to = schedule.cron ? topOf(schedule) : schedule.address;
    send(change, key, to, { kind: "text", markdown: `Reminder: ${literal(text)}`, notify: [creator.id] });
    return;
  }
  send(change, key, topOf(schedule), notice(`Scheduled by ${mention(creator)}: ${literal(text)}`), {
    keep: true,
  });
  change.conversation.firings.push({ key, schedule });
}

/** The top level of the channel or DM in which it was made. */
function topOf({ place, address }: Schedule): Address {
  const isPrivateThread = place.parentChannel !== undefined;
  return isPrivateThread ? address : { platform: place.platform, channel: place.channel };
}

export function finishFiring({ conversation }: Change, key: string): void {
  conversation.firings = conversation.firings.filter((firing) => firing.key !== key);
  conversation.outbox = conversation.outbox.filter((letter) => letter.key !== key);
}
