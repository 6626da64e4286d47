import { DAY_MS } from "../util/time.js";

/** The limits that are not settings. The manual states each one, most of them in `docs/reference/limits.md`. */
export const LIMITS = {
  messageCharacters: 40_000,
  appPostCharacters: 4000,
  inboxDepth: 200,
  openTurns: 50,
  /** Private notices are dropped while this many messages wait to be sent. */
  outboxDepth: 200,
  argumentCharacters: 32_000,
  argumentDepth: 20,
  attachmentsPerMessage: 10,
  attachmentBytes: 20_000_000,
  imageBytes: 5_000_000,
  imagesPerTurn: 4,
  editsPerCall: 20,
  /** Of a preview, a card shows this much. All of it is compared. */
  previewCharacters: 3000,
  blobBytes: 25_000_000,
  /** For one conversation, after compression. */
  blobBytesPerDay: 100_000_000,
  blobMs: 2 * DAY_MS,
  keptResultCharacters: 5_000_000,
  filesPerResult: 10,
  /** A text file up to this size goes in its message, and so lasts as long as a transcript. */
  inlineFileBytes: 128 * 1024,
  undoOffers: 20,
  shareOffers: 100,
  shareOffersEach: 5,
  shareMs: DAY_MS,
  needsPerCall: 10,
  /** A server that keeps its call open for an answer holds a slot meanwhile. */
  heldQuestionMs: 10 * 60_000,
  planSteps: 20,
  schedulesPerChannel: 50,
  /** A schedule ends once nothing of it could be posted for this long. */
  undeliveredScheduleMs: 30 * DAY_MS,
  factsPerChannel: 500,
  factCharacters: 500,
  /** A write may begin only this soon after its attempt was recorded. */
  attemptWindowMs: 3000,
  idempotentAttempts: 3,
  modelAttempts: 4,
  /** Tries at one model for a reply that is not empty or malformed. */
  samples: 3,
  /** A request that has worked for longer shows which tools it runs. */
  quickRequestMs: 5000,
  /** For one person, so that a program with their token cannot keep a conversation going. */
  relayedMessagesPerHour: 20,
  /** An alert this long after the last of its group begins a new thread. */
  alertGroupMs: DAY_MS,
  /** A mention that is edited into an older message starts nothing. */
  editedMessageMs: DAY_MS,
  /** Whoever waits longer for a slot is told. */
  unannouncedWaitMs: 2000,
  /** A longer wait for a rate limit is reported instead of waited out. */
  shortWaitMs: 10_000,
  /** From this many crashes in a row, a conversation is resumed apart from other suspects. */
  crashesBeforeQuarantine: 2,
  crashes: 5,
  deliveryMs: 24 * 3_600_000,
} as const;

/** How soon the sweep looks again at a conversation that a worker should be stepping. */
export const RESCUE_MS = 3000;

export const INBOX_FULL = `I have ${LIMITS.inboxDepth} unread messages here, which is my limit. Please send that again in a moment.`;

export const REPLICA_RETRY_MS = 500;
