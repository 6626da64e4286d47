import type { Call } from "../calls/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { alikeKey, repeatKey, totalsOf } from "./keys.js";

/** For a call that ends unrun, or whose arguments are about to change. The giving back is work, so it outlasts a crash. */
export function releaseClaims({ conversation, tools }: Change, turn: Turn, call: Call): void {
  const traits = tools.traits(call.tool);
  const ofWrite = call.effect === "write" ? [repeatKey(call), alikeKey(call, traits)] : [];
  const keys = [...totalsOf({ turn, call }, traits).keys(), ...ofWrite.filter((key) => key !== undefined)];
  if (keys.length > 0)
    conversation.releases = [...(conversation.releases ?? []), { callId: call.id, round: call.round, keys }];
}

export function finishRelease({ conversation }: Change, { callId }: { callId: string }): void {
  const first = conversation.releases?.find((release) => release.callId === callId);
  conversation.releases = conversation.releases?.filter((release) => release !== first);
}
