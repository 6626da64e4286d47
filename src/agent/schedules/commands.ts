import { RefusedError } from "../../ports/errors.js";
import { bullets } from "../../util/wording.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Asker, Turn } from "../turn/state.js";
import { cancelSchedule, describeSchedule, readSchedules } from "./clock.js";

export async function listSchedules({ place }: Asker, { store }: Pick<Job, "store">): Promise<CommandReply> {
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
