import PQueue from "p-queue";
import type { Adapter, Intake } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import type { Model } from "../../ports/model.js";
import type { Observer } from "../../ports/observer.js";
import type { Settings } from "../../ports/settings.js";
import type { Backend } from "../../ports/store.js";
import type { Toolbox } from "../../ports/tools.js";
import { pause } from "../../util/async.js";
import { LIMITS, RESCUE_MS } from "../limits.js";
import { Summariser } from "../memory/summariser.js";
import { Models } from "../models/index.js";
import { Attachments } from "../turn/attachments.js";
import { postEvent } from "./append.js";
import type { Projection } from "./change.js";
import { Committer, Superseded } from "./committer.js";
import { createIntake } from "./intake.js";
import { Loop } from "./loop.js";
import { ReadAhead } from "./read-ahead.js";
import type { Services } from "./services.js";

const SWEEP_MS = 1000;
/** Some hosts of Redis bill by the command, so a process that has had nothing to do looks less often. */
const IDLE_AFTER_MS = 5000;
const IDLE_SWEEP_MS = 2500;
const FAILED_SWEEPS_UNTIL_UNREADY = 3;
/** How long a suspect has the quarantine to itself: time enough to crash again, if it is going to. */
const QUARANTINE_MS = 10_000;
const SUSPECTS_PER_GROUP = 20;
const CLEARED_POLL_MS = 20;

/** What may change while the agent runs. */
export interface Configuration {
  settings: Settings;
  /** By their keys in the settings. */
  models: Map<string, Model>;
  adapters: Adapter[];
  observer?: Observer;
  projections?: Projection[];
}

export interface AgentOptions extends Configuration {
  backend: Backend;
  tools: Toolbox;
  /** Shared with the tools, so that a file is downloaded once. */
  attachments?: Attachments;
  log: Log;
}

/** Resolves when the conversation is no longer a suspect, or its time in quarantine is up. */
type Resume = () => Promise<void>;

/** Steps the conversations that the scheduler hands to this process, and sweeps for those that are due. */
export class Agent {
  /** Why no timer fires, while that is so. */
  sweepProblem: string | undefined;
  readonly #backend: Backend;
  readonly #services: Services;
  readonly #readAhead: ReadAhead;
  readonly #loops = new Map<string, Loop>();
  readonly #quarantine = new PQueue({ concurrency: 1 });
  /** Suspects that wait for a place in a group. */
  readonly #suspects: Resume[] = [];
  readonly #stopping = new AbortController();
  #steppedAt = Date.now();
  #sweeping: Promise<void> | undefined;

  constructor(options: AgentOptions) {
    const { backend, tools, adapters, log, attachments = new Attachments(adapters, backend.store) } = options;
    this.#backend = backend;
    this.#readAhead = new ReadAhead(backend.store, (conversationId) => this.#loops.has(conversationId));
    this.#services = {
      store: backend.store,
      storeName: backend.name,
      tools,
      attachments,
      log,
      post: (conversationId, key, event) => postEvent(backend, conversationId, key, event),
      ...this.#servicesFor(options, log),
    };
  }

  /** Every later commit and piece of work uses it. Work that has begun ends as it began. */
  reconfigure(configuration: Configuration): void {
    Object.assign(this.#services, this.#servicesFor(configuration, this.#services.log));
  }

  #servicesFor(
    { settings, models: connected, adapters, observer, projections = [] }: Configuration,
    log: Log,
  ): Pick<Services, keyof Configuration | "summariser"> {
    const { store } = this.#backend;
    const models = new Models(connected, store, settings, observer);
    return {
      settings,
      adapters: new Map(adapters.map((adapter) => [adapter.platform, adapter])),
      models,
      summariser: new Summariser(models, store, log, this.#stopping.signal),
      observer,
      projections,
    };
  }

  intakeFor(adapter: Adapter): Intake {
    return createIntake(adapter, this.#backend, this.#services, this.#readAhead);
  }

  async start(): Promise<void> {
    await this.#backend.scheduler.start({
      step: (conversationId, lost) => this.#step(conversationId, lost),
      nudge: (conversationId) => {
        this.#readAhead.noteWake(conversationId);
        this.#loops.get(conversationId)?.nudge();
      },
    });
    this.#sweeping = this.#sweep();
  }

  /** Resolves when started writes have ended and everything else has been handed over. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    for (const loop of this.#loops.values()) loop.drain();
    await Promise.all([this.#backend.scheduler.stop(), this.#sweeping]);
  }

  async #step(conversationId: string, lost: AbortSignal): Promise<void> {
    const committer = new Committer(conversationId, this.#services, lost);
    const loop = new Loop(conversationId, committer, this.#services);
    this.#loops.set(conversationId, loop);
    this.#steppedAt = Date.now();
    const readAhead = await this.#readAhead.take(conversationId);
    try {
      await committer.open(readAhead);
      const { stepping, crashes } = committer.conversation;
      if (this.#stopping.signal.aborted) return;
      if (stepping && crashes >= LIMITS.crashesBeforeQuarantine) await this.#runApart(loop, committer, lost);
      else await loop.run(lost);
    } catch (error) {
      if (error instanceof Superseded) {
        this.#services.log.info({ conversation: conversationId }, "taken over");
        // It may only have been read too early, and then this wake is still owed.
        if (committer.revision === readAhead?.loaded.revision && readAhead)
          void this.#backend.scheduler.wake(conversationId);
      } else this.#services.log.error({ conversation: conversationId, err: error }, "step failed");
    } finally {
      if (this.#loops.get(conversationId) === loop) this.#loops.delete(conversationId);
    }
  }

  /**
   * A crash counts against every conversation that was running. Resuming repeat suspects apart, in
   * groups and then one at a time, lets the innocent ones make progress, which clears them, so that
   * only the cause fails.
   */
  #runApart(loop: Loop, committer: Committer, lost: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const resume: Resume = async () => {
        if (this.#stopping.signal.aborted || lost.aborted) return resolve();
        const ended = new AbortController();
        const timer = setTimeout(() => ended.abort(), QUARANTINE_MS);
        loop
          .run(lost)
          .then(resolve, reject)
          .finally(() => ended.abort());
        while (committer.conversation.crashes > 0 && !ended.signal.aborted) {
          await pause(CLEARED_POLL_MS, ended.signal);
        }
        clearTimeout(timer);
      };
      const isAlone = committer.conversation.crashes > LIMITS.crashesBeforeQuarantine;
      if (!isAlone) this.#suspects.push(resume);
      void this.#quarantine.add(() => {
        const group = isAlone ? [resume] : this.#suspects.splice(0, SUSPECTS_PER_GROUP);
        return Promise.all(group.map((begin) => begin()));
      });
    });
  }

  /** The only timer. It fires expiries and retries, and rescues any wake that was lost. */
  async #sweep(): Promise<void> {
    const { store, scheduler } = this.#backend;
    let failures = 0;
    do {
      try {
        const now = Date.now();
        const due = await store.claimDue(now, now + RESCUE_MS);
        await Promise.all(due.map((conversationId) => scheduler.wake(conversationId)));
        failures = 0;
        this.sweepProblem = undefined;
      } catch (error) {
        if (++failures !== FAILED_SWEEPS_UNTIL_UNREADY) continue;
        this.sweepProblem = messageOf(error);
        this.#services.log.error({ err: error }, "the sweep keeps failing, so no timer fires");
      }
    } while (
      await pause(
        failures > 0 || Date.now() - this.#steppedAt < IDLE_AFTER_MS ? SWEEP_MS : IDLE_SWEEP_MS,
        this.#stopping.signal,
      )
    );
  }
}
