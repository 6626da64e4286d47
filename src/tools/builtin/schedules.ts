import { z } from "zod";
import {
  cancelSchedule,
  clockOf,
  describeSchedule,
  LIMITS,
  nextFiring,
  readSchedules,
  type Schedule,
  type Services,
  typableId,
} from "../../agent/index.js";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { DEFAULT_POLICY, type Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { builtin, type Definition } from "../definitions.js";
import { checkTimeZone, readLocalTime } from "./local-time.js";

const CANCEL = "cancel_schedule";

const scheduleSchema = z.object({
  text: z.string().trim().min(1).max(1500),
  kind: z.enum(["reminder", "task"]).describe("A reminder is just posted; you do a task"),
  at: z.string().optional().describe("Once, local: 2030-03-01T09:00"),
  cron: z.string().optional().describe("Recurring: 0 9 * * 1-5"),
  timeZone: z.string().optional(),
});

export function scheduleTools(services: {
  store: Pick<Store, "load">;
  post: Services["post"];
  settings: Settings;
}): Definition[] {
  const { store, post, settings } = services;

  const schedule = builtin({
    name: "schedule",
    summary: "Set a reminder or a task, once or recurring.",
    description: "Schedule a reminder or a task here. Give at or cron.",
    schema: scheduleSchema,
    effect: "write",
    // The event that stores it is keyed by the call.
    idempotent: true,
    approval: [
      { when: [{ path: ["cron"], test: "in", value: [null] }], policy: "never" },
      { when: [], policy: { ...DEFAULT_POLICY, approvers: settings.admins } },
    ],
    // Otherwise a task could keep itself alive with no approval. And the channel can read its text.
    isOffered: ({ unattended, isPrivate }) => !unattended && !isPrivate,
    complete(args, { requester }) {
      const named = args.timeZone ?? requester.timeZone ?? settings.timeZone;
      // The operator's own was checked at the start.
      const timeZone = named === settings.timeZone ? named : checkTimeZone(named);
      if (firstFiring({ ...args, timeZone }) <= Date.now()) throw new RefusedError("That time has passed.");
      return { ...args, timeZone };
    },
    async run(args, { place, address, requester: { groups: _groups, ...creator }, callId, exposure }) {
      const existing = await readSchedules(store, place);
      if (existing.length >= LIMITS.schedulesPerChannel) {
        throw new RefusedError(
          `This channel is at its limit of ${LIMITS.schedulesPerChannel} schedules. Cancel one first.`,
        );
      }
      const { text, kind, cron, timeZone = settings.timeZone } = args;
      const nextAt = firstFiring({ ...args, timeZone });
      const id = typableId(
        "s",
        callId,
        existing.filter((other) => other.callId !== callId),
      );
      const made: Schedule = {
        id,
        callId,
        kind,
        text,
        cron,
        timeZone,
        nextAt,
        creator,
        place,
        address,
        exposure,
      };
      await post(clockOf(place), `add:${callId}`, { type: "schedule_added", schedule: made });
      return { value: `Scheduled ${describeSchedule(made)}`, workingSet: { tools: [CANCEL] } };
    },
  });

  const list = builtin({
    name: "list_schedules",
    summary: "List what is scheduled here.",
    description: "List schedules, to see or cancel one.",
    schema: z.object({}),
    async run(_args, { place }) {
      const schedules = await readSchedules(store, place);
      const value = schedules.map(describeSchedule).join("\n") || "Nothing is scheduled here.";
      const outside = schedules.flatMap(({ exposure = [] }) => exposure);
      return { value, outside, workingSet: { tools: schedules.length > 0 ? [CANCEL] : [] } };
    },
  });

  const cancel = builtin({
    name: CANCEL,
    summary: "Cancel a schedule.",
    description: "Cancel a schedule.",
    schema: z.object({ id: z.string() }),
    effect: "write",
    // It needs an id, so it comes with the results that give one.
    onDemand: true,
    isOffered: ({ unattended }) => !unattended,
    run: async ({ id }, invocation) => ({
      value: await cancelSchedule(services, invocation, id).then(() => "Cancelled."),
    }),
  });

  return [schedule, list, cancel];
}

function firstFiring({ at, cron, timeZone }: { at?: string; cron?: string; timeZone: string }): number {
  if (at !== undefined && cron === undefined) return readLocalTime(at, timeZone);
  if (at !== undefined || cron === undefined) throw new RefusedError("Give either at or cron.");
  // A sixth field would be seconds.
  if (cron.trim().split(/\s+/).length !== 5 || cron.includes(":")) {
    throw new RefusedError("cron takes five fields: minute, hour, day, month and weekday.");
  }
  let next: number | undefined;
  try {
    next = nextFiring(cron, timeZone, Date.now());
  } catch (error) {
    throw new RefusedError(messageOf(error));
  }
  if (next === undefined) throw new RefusedError("That cron pattern never fires.");
  return next;
}
