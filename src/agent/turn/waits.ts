import { tell } from "../delivery/outbox.js";
import type { Change } from "../runtime/change.js";
import type { Turn, Wait } from "./state.js";

const NOTICES: Record<Wait, string> = {
  model: "The model is busy with other requests. Yours is in the queue, and I'll answer here.",
  tools:
    "Many tool calls are running (`limits.toolConcurrency`). Yours is in the queue, and I'll answer here.",
  replica:
    "My storage can't reach its replica, so a failover could repeat this write. " +
    "It will start once the replica is back. Say `stop` to cancel.",
};

/** Once for each request and cause. */
export function announceWait(change: Change, turn: Turn, { on }: { on: Wait }): void {
  if (turn.announced?.includes(on)) return;
  turn.announced = [...(turn.announced ?? []), on];
  tell(change, turn, NOTICES[on]);
}
