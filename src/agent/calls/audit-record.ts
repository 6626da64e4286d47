import { FORMAT_VERSION } from "../../ports/store.js";
import { channelIdOf } from "../ids.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { type AuditRecord, type CallOutcome, maskSecrets, type Named, named, type Vote } from "./audit.js";
import type { Call } from "./state.js";

const iso = (at: number): string => new Date(at).toISOString();

export function recordVote(
  { now }: Change,
  call: Call,
  by: Named,
  vote: Vote["vote"],
  reason?: string,
): void {
  call.votes = [
    ...(call.votes ?? []),
    { by: named(by), vote, version: call.version ?? 1, at: iso(now), reason },
  ];
}

export function auditRecord(turn: Turn, call: Call, outcome: CallOutcome, now: number): AuditRecord {
  const { grant, secrets } = call;
  return {
    version: FORMAT_VERSION,
    callId: call.id,
    tool: call.tool,
    effect: call.effect,
    arguments: maskSecrets(call.args, secrets),
    requester: named(turn.requester),
    platform: turn.place.platform,
    channel: turn.place.channel,
    channelName: turn.place.channelName,
    channelId: channelIdOf(turn.place),
    thread: turn.place.thread,
    approvers: call.approvers.map(named),
    decidedBy: call.decidedBy && named(call.decidedBy),
    title: call.title,
    reasons: call.reasons,
    votes: call.votes,
    edits: call.edits?.map(({ by, at, version, args }) => ({
      by,
      at: iso(at),
      version,
      before: maskSecrets(args, secrets),
    })),
    grant: grant && { id: grant.id, by: grant.by.map(named), until: iso(grant.expiresAt) },
    isPrivate: call.isPrivate,
    undoes: turn.undoes?.callId,
    outcome,
    requestedAt: iso(call.requestedAt),
    startedAt: call.startedAt === undefined ? undefined : iso(call.startedAt),
    endedAt: iso(now),
  };
}
