import type { Activity } from "../../ports/observer.js";
import { idForEvent, turnIdOf } from "../ids.js";
import type { Change } from "./change.js";
import { type Input, isFromPlatform } from "./inputs.js";
import { whyEnded, whyRefused, whyTroubled } from "./reasons.js";

export function activitiesOf({ conversationId, events, now, settings }: Change): Activity[] {
  return events.flatMap((event): Activity | Activity[] => {
    if (event.type === "input") return activitiesOfInput(event.input, now);
    if (event.type === "trouble") {
      const turn = "message" in event ? turnIdOf(event.message.key) : undefined;
      return { type: "error", code: event.code, turn, ...whyTroubled(event) };
    }
    if (event.type === "refused") {
      const turn = idForEvent(conversationId, event.event.key);
      return { type: "error", code: event.code, turn, ...whyRefused(event, settings) };
    }
    if (event.type === "turn") {
      return { type: "turn", turn: event.turn.id, state: event.state, code: event.code, ...whyEnded(event) };
    }
    if (event.type !== "call") return [];
    const { turn, call, state, at } = event;
    const end = state === "done" && {
      outcome: call.result?.outcome,
      ms: call.startedAt === undefined ? undefined : at - call.startedAt,
    };
    return { type: "tool", turn: turn.id, call: call.id, tool: call.tool, state, ...end };
  });
}

function activitiesOfInput(input: Input, now: number): Activity[] {
  if (isFromPlatform(input)) {
    const { id, name } = input.person;
    const waitMs = Math.max(now - input.receivedAt, 0);
    return [
      { type: "received", kind: input.type, platform: input.address.platform, person: { id, name }, waitMs },
    ];
  }
  if (input.type !== "replied" && input.type !== "model_failed" && input.type !== "helper_step") return [];
  return (input.modelCalls ?? []).map((call) => ({ type: "model", turn: input.turnId, ...call }));
}
