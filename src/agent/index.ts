// All that `tools/` and `web/` may use of the agent.
export { isAllowedIn, maySaveFacts, mayUseTools } from "./access/rules.js";
export { announce, raiseAlert } from "./alerts/raise.js";
export { type CardDetails, detailsOf } from "./approvals/card-details.js";
export { holds, mayNeedApproval, rulesOf, uncomparable } from "./approvals/policy.js";
export { findWaitingCards, type WaitingCard } from "./approvals/waiting-cards.js";
export { type BlobStore, blobsOf } from "./blobs/blobs.js";
export { isText, textOfFile } from "./blobs/files.js";
export { keepUploads, tooLargeUpload, type Upload } from "./blobs/uploads.js";
export {
  type AuditRecord,
  CALL_OUTCOMES,
  type CallOutcome,
  maskSecrets,
} from "./calls/audit.js";
export { notesOn, utc } from "./calls/audit-notes.js";
export { type AuditFilter, findAudit, findAuditPage } from "./calls/audit-search.js";
export type { OutboxMessage } from "./delivery/state.js";
export { appsAmong } from "./guard/exposure.js";
export {
  channelIdOf,
  conversationIdOf,
  digest,
  factJournal,
  idForEvent,
  parseControlId,
  shardJournal,
  turnIdOf,
  typableId,
} from "./ids.js";
export { LIMITS } from "./limits.js";
export { type Fact, type JournalReader, readFacts } from "./memory/entries.js";
export { forgetFacts, mayForget } from "./memory/facts.js";
export { skillHeading } from "./memory/prompt.js";
export { factLine, nameAndId, quote, withoutForgedMessages } from "./memory/quote.js";
export {
  clipToTokens,
  estimateTokens,
  newestThatFit,
  splitByTokens,
  sum,
  toolTokens,
} from "./memory/tokens.js";
export { emptyWorkingSet, filesOf } from "./memory/working-set.js";
export { sharesIn } from "./models/choice.js";
export { type Spending, spenders, spendingOn, USAGE_DAYS } from "./models/usage.js";
export { activitiesOf } from "./runtime/activities.js";
export type { Change, DomainEvent, ShownState } from "./runtime/change.js";
export type { ResolvedEvent } from "./runtime/events.js";
export { isFromPlatform } from "./runtime/inputs.js";
export { whyEnded, whyRefused, whyTroubled } from "./runtime/reasons.js";
export type { Services } from "./runtime/services.js";
export { cancelSchedule, clockOf, describeSchedule, nextFiring, readSchedules } from "./schedules/clock.js";
export type { Schedule } from "./schedules/state.js";
export { Attachments } from "./turn/attachments.js";
export { replyKey, type Turn, type TurnState } from "./turn/state.js";
