import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Commit } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import { DAY_MS } from "../../util/time.js";
import { transcriptChanges } from "../../web/transcript/write.js";
import { openCards } from "../approvals/open-cards.js";
import { waitingCardsOf } from "../approvals/waiting-cards.js";
import { keepSent } from "../delivery/sent.js";
import { RESCUE_MS } from "../limits.js";
import { advance } from "./advance.js";
import type { Change, World } from "./change.js";
import { type Conversation, newConversation } from "./conversation.js";
import type { ResolvedEvent } from "./events.js";
import { loadConversation, toStored } from "./format.js";
import type { Input, Outcome, StoredEvent } from "./inputs.js";
import { lookUp } from "./look-up.js";
import type { Services } from "./services.js";
import { activitiesOf, timelineChanges } from "./timeline.js";
import { nextTimer, pendingWork, type Work } from "./work.js";

const STORE_RETRY_MS = 250;
const STORE_TRIES = 120;
/** Unfinished work outlasts any plausible downtime, however short the retention of history. */
const UNFINISHED_KEEP_MS = 30 * DAY_MS;

/** For a thread in which Errand was never addressed, such as an app's post that no rule wanted. */
const UNWANTED_KEEP_MS = 60_000;
/** Another worker has taken the conversation over. */
export class Superseded extends Error {
  override readonly name = "Superseded";
}

/** One worker's view of one conversation, and its only way to change it. */
export class Committer {
  conversation: Conversation = newConversation();
  /** What the committed state asks for. */
  work: Work[] = [];
  /** When the last commit that succeeded was sent. */
  confirmedAt = 0;
  #revision: string | undefined;
  #inbox: StoredEvent[] = [];
  /** The front of the inbox, already looked up. */
  #inputs: Input[] = [];
  /** The keys of the messages that the last worker had in hand, if it was taken over. */
  #inherited: string[] = [];

  constructor(
    private readonly id: string,
    private readonly services: Services,
    /** Until it aborts, an unreachable store is waited for, so that finished work is not thrown away. */
    private readonly lost: AbortSignal,
  ) {}

  async open(): Promise<void> {
    const { revision, conversation, inbox } = await loadConversation(this.services.store, this.id);
    this.#revision = revision;
    this.conversation = conversation;
    if (this.conversation.stepping) this.#inherited = this.conversation.outbox.map(({ key }) => key);
    this.#inbox = inbox;
  }

  async checkInbox(): Promise<void> {
    const { revision, inbox } = await this.#patiently(() => this.services.store.load(this.id));
    if (revision !== this.#revision) throw new Superseded();
    this.#inbox = inbox as StoredEvent[];
  }

  /** Applies the waiting events and then these outcomes, in one commit. */
  async record(outcomes: Outcome[]): Promise<void> {
    for (;;) {
      const unseen = this.#inbox.slice(this.#inputs.length);
      this.#inputs.push(...(await Promise.all(unseen.map((event) => this.#lookUp(event)))));
      const change = this.#advance(outcomes);
      const isIdle = this.#inputs.length === 0 && outcomes.every(({ type }) => type === "resumed");
      if (isIdle && isDeepStrictEqual(change.conversation, this.conversation)) {
        this.work = pendingWork(this.conversation, change.now);
        return;
      }
      if (await this.#commit(change, outcomes)) return;
      await this.checkInbox();
    }
  }

  async #lookUp(event: StoredEvent): Promise<Input> {
    if (!("receivedAt" in event)) return event;
    return this.#patiently(() => lookUp(event, this.conversation, this.services));
  }

  #advance(outcomes: Outcome[]): Change {
    const { settings, tools, models, log } = this.services;
    const world: World = {
      conversationId: this.id,
      now: Date.now(),
      settings,
      tools,
      hasModel: !models.isEmpty,
    };
    try {
      return advance(this.conversation, [...this.#inputs, ...outcomes], world);
    } catch (error) {
      // An event that cannot be applied must not block the inbox for ever.
      log.error({ conversation: this.id, err: error }, "transition failed");
      const dropped = this.#inputs.filter((input): input is ResolvedEvent => "receivedAt" in input);
      return advance(this.conversation, [{ type: "crashed", dropped }], world);
    }
  }

  /** False if more events must be read first. */
  async #commit(change: Change, outcomes: Outcome[]): Promise<boolean> {
    const work = pendingWork(change.conversation, change.now);
    const commit = this.#describe(change, work, outcomes);
    const result = await this.#patiently(() => this.services.store.commit(commit));
    if (result === "stale") throw new Superseded();
    if (result === "behind") return false;

    this.conversation = change.conversation;
    this.work = work;
    this.confirmedAt = change.now;
    this.#revision = commit.revision;
    this.#inbox = [];
    this.#inputs = [];
    for (const { fields, message } of change.log) {
      this.services.log.info({ conversation: this.id, ...fields }, message);
    }
    const { observer } = this.services;
    if (observer) for (const activity of activitiesOf(change)) observer.committed(activity);
    return true;
  }

  #describe(change: Change, work: Work[], outcomes: Outcome[]): Commit {
    const { conversation, now, settings } = change;
    const before = waitingCardsOf(this.conversation, change);
    const after = waitingCardsOf(conversation, change);
    const timer = nextTimer(conversation, now);
    const workDueAt = conversation.stepping
      ? Math.min(now + RESCUE_MS, timer ?? Number.POSITIVE_INFINITY)
      : now;
    const revision = randomUUID();
    return {
      conversationId: this.id,
      expected: this.#revision,
      revision,
      state: toStored(conversation),
      consumed: this.#inputs.length,
      // No write may start after a stop has been stored.
      onlyIfCaughtUp: outcomes.some(({ type }) => type === "call_started"),
      dueAt: work.length > 0 ? workDueAt : timer,
      keepMs: keepMsOf(change),
      journals: [
        ...journalsOf(change, revision.slice(0, 13)),
        ...keepSent(this.conversation, change, this.#inherited),
      ],
      audit: { records: change.audit, keepMs: settings.retention.auditMs },
      cards: {
        put: after.filter((card) => !before.some((earlier) => isDeepStrictEqual(earlier, card))),
        remove: before.map(({ id }) => id).filter((id) => !after.some((card) => card.id === id)),
      },
    };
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

function journalsOf(change: Change, stamp: string): Commit["journals"] {
  const timeline = change.settings.http.console ? timelineChanges(change, stamp) : [];
  return [...change.journals, ...transcriptChanges(change, stamp), ...timeline];
}

function keepMsOf({ conversation, now, settings }: Change): number {
  const { turns, outbox, schedules, joined } = conversation;
  if (turns.length + outbox.length + schedules.length === 0) {
    return joined ? settings.retention.historyMs : UNWANTED_KEEP_MS;
  }
  const expiries = openCards(turns).map(({ interaction }) => interaction.expiresAt);
  return Math.max(now, ...expiries, ...schedules.map(({ nextAt }) => nextAt)) - now + UNFINISHED_KEEP_MS;
}
