import { DAY_MS } from "../util/time.js";

/** Steps mostly wait on the model, so a process can hold many. */
export const MAX_CONCURRENT_STEPS = 2000;

/** How long unread events outlive the last write to their conversation: the longest downtime. */
export const INBOX_KEEP_MS = 30 * DAY_MS;

/** How many cards or audit records are fetched at a time. */
export const PAGE_SIZE = 100;
