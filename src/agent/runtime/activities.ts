import type { Activity } from "../../ports/observer.js";
import type { Change } from "./change.js";
import { type Input, isFromPlatform } from "./inputs.js";

export function activitiesOf({ events, now }: Change): Activity[] {
  return events.flatMap((event): Activity | Activity[] => {
    if (event.type === "input") return activitiesOfInput(event.input, now);
    if (event.type === "trouble" || event.type === "refused") {
      return { type: "error", code: event.code };
    }
    if (event.type === "turn") {
      return { type: "turn", turn: event.turn.id, state: event.state, code: event.code };
    }
    if (event.type !== "call") return [];
    const { turn, call, state } = event;
    const end = state === "done" && {
      outcome: call.result?.outcome,
      ms: call.startedAt === undefined ? undefined : now - call.startedAt,
    };
    return { type: "tool", turn: turn.id, call: call.id, tool: call.tool, state, ...end };
  });
}

function activitiesOfInput(input: Input, now: number): Activity[] {
  if (isFromPlatform(input)) {
    const { id, name } = input.person;
    const waitMs = Math.max(now - input.receivedAt, 0);
    return [{ type: "received", kind: input.type, person: { id, name }, waitMs }];
  }
  if (input.type !== "replied" && input.type !== "model_failed" && input.type !== "helper_step") return [];
  return (input.modelCalls ?? []).map((call) => ({ type: "model", turn: input.turnId, ...call }));
}
