import { isDeepStrictEqual } from "node:util";
import { pause } from "../../util/async.js";
import { RecentReads } from "../memory/recent-reads.js";
import { activitiesOf } from "./activities.js";
import { advance } from "./advance.js";
import type { Change, World } from "./change.js";
import { commitOf } from "./commit.js";
import { type Conversation, newConversation } from "./conversation.js";
import { loadConversation } from "./format.js";
import { isHarmless } from "./harmless.js";
import { type Batch, Inbox } from "./inbox.js";
import { type Input, isFromPlatform, type Outcome, type StoredEvent } from "./inputs.js";
import { lookUp } from "./look-up.js";
import type { Opening } from "./read-ahead.js";
import type { Services } from "./services.js";
import { pendingWork, type Work } from "./work.js";

const STORE_RETRY_MS = 250;
const STORE_TRIES = 120;

/** Another worker has taken the conversation over. */
export class Superseded extends Error {
  override readonly name = "Superseded";
}

interface Recorded {
  /** Those that were dealt with. The rest must be offered again. */
  outcomes: Outcome[];
  /** What made a transition throw, and so was left out. */
  failed: Input[];
}

/** One worker's view of one conversation, and its only way to change it. */
export class Committer {
  /** As committed, or ahead of that by changes that are harmless. */
  conversation: Conversation = newConversation();
  /** What that asks for. */
  work: Work[] = [];
  memory: RecentReads;
  /** Called when there is new work that need not wait for the commit on its way. */
  onAhead = (): void => {};
  /** When the last commit that succeeded was sent. */
  confirmedAt = 0;
  revision: string | undefined;
  readonly inbox = new Inbox((event) =>
    this.#patiently(() => lookUp(event, this.conversation, this.services)),
  );
  #committed = this.conversation;
  /** Harmless outcomes wait here to share the next commit. */
  #held: Pick<Change, "audit" | "log" | "events"> | undefined;
  /** The keys of the messages that the last worker had in hand, if it was taken over. */
  #inherited: string[] = [];
  /** A suspect in quarantine must not begin their look-ups. */
  #opened: StoredEvent[] | undefined;

  constructor(
    private readonly id: string,
    private readonly services: Services,
    /** Until it aborts, an unreachable store is waited for, so that finished work is not thrown away. */
    private readonly lost: AbortSignal,
  ) {
    this.memory = new RecentReads(services.store, id);
  }

  get isHolding(): boolean {
    return this.#held !== undefined;
  }

  async open(readAhead?: Opening): Promise<void> {
    const { revision, conversation, inbox } =
      readAhead?.loaded ?? (await loadConversation(this.services.store, this.id));
    this.memory = readAhead?.memory ?? this.memory;
    this.revision = revision;
    this.conversation = conversation;
    this.#committed = conversation;
    if (conversation.stepping) this.#inherited = conversation.outbox.map(({ key }) => key);
    this.#opened = inbox;
  }

  /** The first call takes the events that `open` read. */
  async checkInbox(): Promise<void> {
    let events = this.#opened;
    this.#opened = undefined;
    if (!events) {
      const { revision, inbox } = await this.#patiently(() => this.services.store.load(this.id));
      if (revision !== this.revision) throw new Superseded();
      events = inbox as StoredEvent[];
      // A new message must find all that was remembered before it.
      if (events.length > this.inbox.size) this.memory.clear();
    }
    this.inbox.refill(events, this.conversation.appliedEarly);
  }

  /** Applies the events that are ready and then these outcomes, in one commit. */
  async record(offered: Outcome[]): Promise<Recorded> {
    for (;;) {
      const batch = await this.inbox.nextBatch();
      // No write may start while an event is unread, since that event may be a stop.
      const isCaughtUp = batch.consumed === this.inbox.size;
      const outcomes = offered.filter(({ type }) => isCaughtUp || type !== "call_started");
      const { change, failed } = this.#advance([...batch.inputs, ...outcomes]);
      if (batch.appliedEarly.length > 0) change.conversation.appliedEarly = batch.appliedEarly;
      else delete change.conversation.appliedEarly;

      const isIdle = batch.consumed === 0 && outcomes.every(({ type }) => type === "resumed");
      if (isIdle && isDeepStrictEqual(change.conversation, this.conversation)) {
        this.work = pendingWork(this.conversation, change.now);
        return { outcomes, failed };
      }
      const work = pendingWork(change.conversation, change.now);
      if (isHarmless(change, work, outcomes)) {
        this.conversation = change.conversation;
        this.work = work;
        if (this.#committed.stepping && batch.inputs.length + batch.consumed === 0) {
          this.#held = this.#withHeld(change);
          return { outcomes, failed };
        }
        this.onAhead();
      }
      if (await this.#commit(this.#withHeld(change), work, batch, outcomes)) return { outcomes, failed };
      await this.checkInbox();
    }
  }

  #advance(inputs: Input[]): { change: Change; failed: Input[] } {
    const { settings, tools, models, log } = this.services;
    const world: World = {
      conversationId: this.id,
      now: Date.now(),
      settings,
      tools,
      hasModel: !models.isEmpty,
    };
    try {
      return { change: advance(this.conversation, inputs, world), failed: [] };
    } catch (error) {
      log.error({ conversation: this.id, err: error }, "transition failed");
      return advanceAround(this.conversation, inputs, world);
    }
  }

  #withHeld(change: Change): Change {
    if (!this.#held) return change;
    const { audit, log, events } = this.#held;
    return {
      ...change,
      audit: [...audit, ...change.audit],
      log: [...log, ...change.log],
      events: [...events, ...change.events],
    };
  }

  /** False if more events must be read first. */
  async #commit(change: Change, work: Work[], batch: Batch, outcomes: Outcome[]): Promise<boolean> {
    const commit = commitOf(change, {
      before: this.#committed,
      expected: this.revision,
      work,
      consumed: batch.consumed,
      onlyIfCaughtUp: outcomes.some(({ type }) => type === "call_started"),
      inherited: this.#inherited,
      projections: this.services.projections,
    });
    const result = await this.#patiently(() => this.services.store.commit(commit));
    if (result === "stale") throw new Superseded();
    if (result === "behind") return false;

    this.conversation = change.conversation;
    this.#committed = change.conversation;
    this.#held = undefined;
    if (change.journals.length > 0) this.memory.clear();
    this.work = work;
    this.confirmedAt = change.now;
    this.revision = commit.revision;
    this.inbox.take(batch);
    for (const { fields, message } of change.log) {
      this.services.log.info({ conversation: this.id, ...fields }, message);
    }
    const { observer } = this.services;
    if (observer) for (const activity of activitiesOf(change)) observer.committed(activity);
    return true;
  }

  async #patiently<Result>(operation: () => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await operation();
      } catch (error) {
        if (tries >= STORE_TRIES || !(await pause(STORE_RETRY_MS, this.lost))) throw error;
      }
    }
  }
}

/** Leaves out each input that makes a transition throw, so that it neither blocks nor takes along the rest. */
function advanceAround(
  before: Conversation,
  inputs: Input[],
  world: World,
): { change: Change; failed: Input[] } {
  const kept: Input[] = [];
  const failed: Input[] = [];
  for (const input of inputs) {
    try {
      advance(before, [...kept, input], world);
      kept.push(input);
    } catch {
      failed.push(input);
    }
  }
  const dropped = failed.filter(isFromPlatform);
  if (dropped.length > 0) kept.push({ type: "crashed", dropped });
  return { change: advance(before, kept, world), failed };
}
