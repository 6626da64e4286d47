import type { CommandReply } from "../inputs.js";
import { RefusedError } from "../ports/errors.js";
import { cancelSchedule, describeSchedule, readSchedules } from "../schedules.js";
import type { Job } from "../services.js";
import type { Turn } from "../state.js";
import { bullets } from "../wording.js";

export async function listSchedules({ place }: Turn, { store }: Job): Promise<CommandReply> {
  const lines = (await readSchedules(store, place)).map(describeSchedule);
  return {
    markdown:
      lines.length > 0 ? `${bullets(lines)}\n\n\`cancel ID\` ends one.` : "Nothing is scheduled here.",
  };
}

export async function cancel(id: string, turn: Turn, job: Job): Promise<CommandReply> {
  try {
    return { markdown: await cancelSchedule(job, turn, id) };
  } catch (error) {
    if (error instanceof RefusedError) return { markdown: error.message };
    throw error;
  }
}
