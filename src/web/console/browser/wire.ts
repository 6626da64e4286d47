// The server's answers, which docs/api.md describes. Only types may cross, since no other code is served.
// Whatever these files import is compiled with the DOM's types too, so they must lead to no HTTP client.
import type { recentConversations, timelineOf, tokenUse, waitingApprovals } from "../../http/reports.js";
import type { showEntry } from "../../transcript/read.js";

export type { AuditRecord, CALL_OUTCOMES, VOTE_WORDS } from "../../../agent/index.js";
export type { HealthReport } from "../../http/reports.js";
export type { Names as Room } from "../../places.js";
export type { PreviewEvent as Preview } from "../../transcript/entries.js";

export type Entry = ReturnType<typeof showEntry>;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type Action = EntryOf<"question">["actions"][number];
export type Form = NonNullable<Action["form"]>;
export type Approvals = Awaited<ReturnType<typeof waitingApprovals>>;
export type ConversationSummary = Awaited<ReturnType<typeof recentConversations>>[number];
export type Place = ConversationSummary["place"];
export type TimelineEvent = Awaited<ReturnType<typeof timelineOf>>[number];
export type Usage = Awaited<ReturnType<typeof tokenUse>>;
