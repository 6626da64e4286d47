import type { Person } from "../../ports/events.js";
import type { Json, JsonObject } from "../../ports/json.js";
import type { FORMAT_VERSION, Store } from "../../ports/store.js";

export const CALL_OUTCOMES = [
  "ok",
  "failed",
  "invalid",
  "rate_limited",
  "denied",
  "withdrawn",
  "expired",
  "skipped",
  "cancelled",
  // A person said that a write of unknown outcome ran.
  "confirmed",
  "unknown",
] as const;
export type CallOutcome = (typeof CALL_OUTCOMES)[number];

export type Named = Pick<Person, "id" | "name">;

/** What someone did about a call. Only votes on its last version counted. */
export interface Vote {
  by: Named;
  vote: "approve" | "allow" | "deny" | "ran" | "again" | "giveup" | "withdraw" | "stop" | "edit";
  version: number;
  at: string;
  /** Given with a denial, or why an edit was not taken. One that was is in `edits`. */
  reason?: string;
}

export const VOTE_WORDS = {
  approve: "approved",
  allow: "approved and allowed more",
  deny: "denied",
  ran: "said that it ran",
  again: "chose to run it again",
  giveup: "gave up on it",
  withdraw: "withdrew it",
  stop: "stopped it",
  edit: "tried to edit it",
} as const satisfies Record<Vote["vote"], string>;

export const named = ({ id, name }: Named): Named => ({ id, name });

/** One tool call, from request to outcome. Times are ISO 8601, in UTC. */
export interface AuditRecord {
  version: typeof FORMAT_VERSION;
  callId: string;
  tool: string;
  effect: "read" | "write";
  arguments: JsonObject;
  requester: Named;
  platform: string;
  channel: string;
  channelName?: string;
  /** The channel's hash, which tells apart equal ids on different platforms. */
  channelId: string;
  thread?: string;
  approvers: Named[];
  /** Who denied it, or settled its unknown outcome. */
  decidedBy?: Named;
  title?: string;
  /** Why it needed approval. */
  reasons?: string[];
  votes?: Vote[];
  /** Each with the arguments as they were before it, and the version that it made. */
  edits?: { by: Named; at: string; version: number; before: JsonObject }[];
  /** The grant that it gave rise to or, with no approvers, ran under. */
  grant?: { id: string; by: Named[]; until: string };
  /** Its request had read the requester's own account, so chat shows no arguments of it. */
  isPrivate?: boolean;
  /** The id of the `delegate` call whose helper made it. */
  helperOf?: string;
  /** The id of the call that it takes back. */
  undoes?: string;
  outcome: CallOutcome;
  requestedAt: string;
  startedAt?: string;
  endedAt: string;
}

const MASK = "***";
const SECRET_NAME =
  /pass(word|wd|phrase)|secret|token$|api_?key|private_?key|access_?key|credential|authorization/;

/** Masks, at any depth, the arguments that are named as secrets or look like them. */
export function maskSecrets(args: JsonObject, secrets: string[]): JsonObject {
  const isSecret = (key: string): boolean =>
    secrets.includes(key) || SECRET_NAME.test(key.toLowerCase().replaceAll("-", "_"));
  const mask = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(mask);
    return typeof value === "object" && value !== null ? maskSecrets(value, secrets) : value;
  };
  return Object.fromEntries(
    Object.entries(args).map(([key, value]) => [key, isSecret(key) ? MASK : mask(value)]),
  );
}

/** The newest `limit` records that pass the test, oldest first. */
export async function latestAudit(
  store: Pick<Store, "readAudit">,
  query: { limit: number; since?: number; channelId?: string; test?: (record: AuditRecord) => boolean },
): Promise<AuditRecord[]> {
  const { limit, since, channelId, test = () => true } = query;
  const found: AuditRecord[] = [];
  for await (const record of store.readAudit({ since, channelId }) as AsyncIterable<AuditRecord>) {
    if ((channelId === undefined || record.channelId === channelId) && test(record)) found.push(record);
    if (found.length >= limit) break;
  }
  return found.reverse();
}
