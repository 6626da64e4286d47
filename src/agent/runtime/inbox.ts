import { NO_LONGER_NEEDED, pause } from "../../util/async.js";
import { isStop } from "../commands/parse.js";
import type { ReceivedEvent, ResolvedEvent } from "./events.js";
import { type Input, isFromPlatform, type StoredEvent } from "./inputs.js";

/** Most look-ups end within this, and their events then share a commit with whatever else has happened. */
const LOOK_UP_GRACE_MS = 250;

interface Entry {
  event: StoredEvent;
  /** Absent while it is being looked up. */
  input?: Input;
  /** Resolves when the look-up has ended, or has had its grace. */
  settled?: Promise<unknown>;
  /** It is in the state already, but cannot leave the inbox before the events ahead of it. */
  isApplied: boolean;
}

/** The events that one commit takes. */
export interface Batch {
  inputs: Input[];
  /** How many leave the front of the inbox. */
  consumed: number;
  /** The keys of those that are then applied and still in it. */
  appliedEarly: string[];
}

/**
 * A worker's copy of a conversation's inbox. Look-ups run beside the loop. Events are applied in
 * order, except that a stop or a click does not wait for someone else's look-up.
 */
export class Inbox {
  /** Called when a look-up ends that has outlasted its grace. */
  onReady = (): void => {};
  #entries: Entry[] = [];
  #failure: { error: unknown } | undefined;

  constructor(private readonly lookUp: (event: ReceivedEvent) => Promise<ResolvedEvent>) {}

  get size(): number {
    return this.#entries.length;
  }

  /** `events` is the whole inbox, as stored. */
  refill(events: StoredEvent[], appliedEarly: string[] = []): void {
    for (const event of events.slice(this.#entries.length)) {
      if (!isFromPlatform(event)) this.#entries.push({ event, input: event, isApplied: false });
      else if (appliedEarly.includes(event.key)) this.#entries.push({ event, isApplied: true });
      else this.#entries.push(this.#begin(event));
    }
  }

  async nextBatch(): Promise<Batch> {
    await Promise.all(this.#entries.map(({ settled }) => settled));
    if (this.#failure) throw this.#failure.error;
    const batch: Batch = { inputs: [], consumed: 0, appliedEarly: [] };
    const waiting = new Set<string>();
    for (const { event, input, isApplied } of this.#entries) {
      const fresh = isApplied ? undefined : input;
      if (waiting.size === 0 && (isApplied || fresh)) {
        batch.consumed += 1;
        if (fresh) batch.inputs.push(fresh);
      } else if (isFromPlatform(event)) {
        const overtakes = fresh && isUrgent(fresh) && !waiting.has(event.person.id);
        if (overtakes) batch.inputs.push(fresh);
        if (overtakes || isApplied) batch.appliedEarly.push(event.key);
        else waiting.add(event.person.id);
      }
    }
    return batch;
  }

  /** For when the batch has been committed. */
  take({ inputs, consumed }: Batch): void {
    this.#entries = this.#entries.slice(consumed);
    for (const entry of this.#entries) entry.isApplied ||= inputs.some((input) => input === entry.input);
  }

  #begin(event: ReceivedEvent): Entry {
    const entry: Entry = { event, isApplied: false };
    const ended = new AbortController();
    const grace = pause(LOOK_UP_GRACE_MS, ended.signal);
    entry.settled = grace;
    void this.lookUp(event)
      .then(
        (input) => (entry.input = input),
        (error: unknown) => (this.#failure = { error }),
      )
      .then(async () => {
        ended.abort(NO_LONGER_NEEDED);
        if (await grace) this.onReady();
      });
    return entry;
  }
}

function isUrgent(input: Input): boolean {
  return input.type === "click" || input.type === "stop" || (input.type === "message" && isStop(input.text));
}
