import { setImmediate } from "node:timers/promises";
import { Bell, NO_LONGER_NEEDED, pause } from "../../util/async.js";
import { type Committer, Superseded } from "./committer.js";
import type { Outcome } from "./inputs.js";
import { perform } from "./perform.js";
import type { Job, Services } from "./services.js";
import type { Work } from "./work.js";

/** Shorter than the least time that another worker needs to take a conversation over. */
const FRESH_MS = 2000;
const AFTER_ERROR_MS = 1000;
/** How long a harmless change waits for another to share its commit. */
const HOLD_MS = 100;

interface Report {
  outcome: Outcome;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * The loop. It commits what has happened, starts the work that the new state asks for, aborts the
 * work that it no longer asks for, and sleeps until something else happens. Work runs beside the
 * loop, so a click or a stop never waits for a model or a tool.
 */
export class Loop {
  readonly #running = new Map<string, { id: string; abort: AbortController }>();
  readonly #drafts = new Map<string, () => string>();
  readonly #bell = new Bell();
  #reports: Report[] = [];
  #nudged = false;
  #draining = false;
  #ended = false;
  #holding: NodeJS.Timeout | undefined;

  constructor(
    private readonly conversationId: string,
    private readonly committer: Committer,
    private readonly services: Services,
  ) {}

  async run(lost: AbortSignal): Promise<void> {
    lost.addEventListener("abort", () => this.#bell.ring());
    const { inbox } = this.committer;
    inbox.onReady = () => this.nudge();
    this.committer.onAhead = () => this.#reconcile();
    try {
      await this.committer.checkInbox();
      await this.committer.record([{ type: "resumed" }]);
      while (!lost.aborted) {
        this.#reconcile();
        this.#limitHolding();
        const awaitsEvents = this.#nudged || (inbox.size > 0 && !this.#draining);
        if (this.#running.size === 0 && this.#reports.length === 0 && !awaitsEvents) break;
        await this.#bell.wait();
        await this.#catchUp();
      }
      if (this.#draining && this.#running.size === 0 && this.committer.conversation.stepping) {
        await this.committer.record([{ type: "left" }]);
      }
    } finally {
      this.#ended = true;
      clearTimeout(this.#holding);
      for (const { abort } of this.#running.values()) abort.abort();
      for (const report of this.#reports) report.reject(new Superseded());
    }
  }

  /** The inbox may have changed, or a timer come due. */
  nudge(): void {
    this.#nudged = true;
    this.#bell.ring();
  }

  /** Finishes started writes and sends what is ready; the rest is left to the next worker. */
  drain(): void {
    this.#draining = true;
    this.#bell.ring();
  }

  async #catchUp(): Promise<void> {
    // New events are left for the next worker once this one is leaving.
    const nudged = this.#nudged && !this.#draining;
    this.#nudged = false;
    if (nudged) await this.committer.checkInbox();
    const reports = [...this.#reports];
    if (!nudged && reports.length === 0) return;
    const { outcomes, failed } = await this.committer.record(reports.map(({ outcome }) => outcome));
    const done = reports.filter(({ outcome }) => outcomes.includes(outcome));
    this.#reports = this.#reports.filter((report) => !done.includes(report));
    for (const { outcome, resolve, reject } of done) {
      if (failed.includes(outcome)) reject(new Error(`The outcome "${outcome.type}" could not be applied.`));
      else resolve();
    }
  }

  #limitHolding(): void {
    if (this.committer.isHolding) {
      this.#holding ??= setTimeout(
        () => this.#report({ type: "still_here" }).catch(() => undefined),
        HOLD_MS,
      );
    } else {
      clearTimeout(this.#holding);
      this.#holding = undefined;
    }
  }

  #reconcile(): void {
    const wanted = this.committer.work.filter((work) => !this.#draining || work.type === "deliver");
    for (const { id, abort } of this.#running.values()) {
      if (!wanted.some((work) => work.id === id)) abort.abort(NO_LONGER_NEEDED);
    }
    for (const work of wanted) {
      if (!this.#running.has(work.lane)) void this.#start(work);
    }
  }

  async #start(work: Work): Promise<void> {
    const abort = new AbortController();
    this.#running.set(work.lane, { id: work.id, abort });
    try {
      await perform(work, this.#job(abort.signal));
    } catch (error) {
      if (this.#ended || abort.signal.aborted) return;
      this.services.log.error(
        { conversation: this.conversationId, work: work.type, err: error },
        "work failed",
      );
      await pause(AFTER_ERROR_MS);
      await this.#report({ type: "crashed", dropped: [] }).catch(() => undefined);
    } finally {
      this.#running.delete(work.lane);
      this.#bell.ring();
    }
  }

  #job(signal: AbortSignal): Job {
    return {
      conversationId: this.conversationId,
      signal,
      drafts: this.#drafts,
      memory: this.committer.memory,
      current: () => this.committer.conversation,
      report: (outcome) => this.#report(outcome),
      confirm: () => this.#confirm(),
      isReplicated: async () =>
        (await this.services.store
          .isReplicated?.(this.conversationId, this.committer.revision ?? "")
          .catch(() => false)) ?? true,
      // Last, here and in other hot code: V8 is many times slower at adding keys after a spread.
      ...this.services,
    };
  }

  async #confirm(): Promise<void> {
    // The second commit covers a freeze during the first.
    for (let commits = 0; commits < 2; commits++) {
      // In a task of its own, so that no other conversation's work comes between the check and the call.
      await setImmediate();
      if (!this.#ended && Date.now() - this.committer.confirmedAt <= FRESH_MS) return;
      await this.#report({ type: "still_here" });
    }
  }

  #report(outcome: Outcome): Promise<void> {
    if (this.#ended) return Promise.reject(new Superseded());
    return new Promise((resolve, reject) => {
      this.#reports.push({ outcome, resolve, reject });
      this.#bell.ring();
    });
  }
}
