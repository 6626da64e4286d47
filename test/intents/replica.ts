import { setImmediate } from "node:timers/promises";
import { Agent } from "../../src/agent/runtime/agent.js";
import type { Adapter, Intake } from "../../src/ports/adapter.js";
import type { Model } from "../../src/ports/model.js";
import type { Settings } from "../../src/ports/settings.js";
import type { Store, Worker } from "../../src/ports/store.js";
import type { Toolbox } from "../../src/ports/tools.js";
import { createToolbox } from "../../src/tools/toolbox.js";
import type { Random } from "../chaos/random.js";
import { gate } from "../support/tools.js";
import type { Shop } from "./shop.js";

/** Wrappers that defeat a safeguard. The product has no such switch. */
export interface Sabotage {
  store?(store: Store): Store;
  toolbox?(toolbox: Toolbox): Toolbox;
  adapter?(adapter: Adapter): Adapter;
}

export interface Surroundings {
  settings: Settings;
  store: Store;
  adapter: Adapter;
  model: Model;
  shop: Shop;
  random: Random;
  sabotage: Sabotage;
  onError(message: string): void;
}

export const BOUNDARIES = ["commit", "claims", "write", "screen"] as const;
export type Boundary = (typeof BOUNDARIES)[number];

export const isClaimKey = (id: string) => id.endsWith("-claims");
const ignore = () => {};
const FOREVER = new Promise<never>(ignore);

/** The real agent. All that it does to the outside passes through `#cross`, so once halted it has no effect. */
export class Replica {
  readonly intake: Intake;
  readonly halted = gate();
  worker: Worker | undefined;
  state: "running" | "halted" | "woken" = "running";
  /** How many of its operations are under way. */
  crossings = 0;
  readonly #agent: Agent;
  readonly #random: Random;
  readonly #thawed = gate();
  readonly #lost = new AbortController();
  #doom: { boundary: Boundary; left: number } | undefined;

  constructor(
    { settings, store: real, adapter: screen, model, shop, random, sabotage, onError }: Surroundings,
    wake: (conversationId: string) => Promise<void>,
  ) {
    this.#random = random;
    const store = this.#storeBehind(real);
    const adapter = this.#adapterBehind(screen);
    const log = {
      debug: ignore,
      info: ignore,
      warn: ignore,
      error: ({ err }: { err?: unknown }, message: string) => onError(`${message}: ${err}`),
    };
    const tools = shop.tools(this.halted.opened).map((tool) => ({
      ...tool,
      // It halts only after a write. A freeze between the last check and the call is one that nothing covers.
      execute: (args, context) =>
        this.state === "halted"
          ? FOREVER
          : Promise.resolve(tool.execute(args, context)).finally(() => this.#reach("write")),
    }));
    const toolbox = createToolbox({ tools, settings, store, log });
    const scheduler = {
      start: async (worker: Worker) => {
        this.worker = worker;
      },
      wake,
      stop: async () => {},
    };
    const complete: Model["complete"] = (...args) => this.#cross(undefined, () => model.complete(...args));
    this.#agent = new Agent({
      settings,
      backend: { name: "test", store, scheduler, close: async () => {} },
      tools: sabotage.toolbox?.(toolbox) ?? toolbox,
      models: new Map([["default", { name: model.name, complete }]]),
      adapters: [adapter],
      log,
    });
    this.intake = this.#agent.intakeFor(adapter);
    void this.#agent.start();
  }

  /** Resolves when there is nothing left to do, or when it halts. */
  step(conversationId: string) {
    const lost = AbortSignal.any([this.#lost.signal]);
    return Promise.race([this.worker?.step(conversationId, lost), this.halted.opened]);
  }

  /** It will halt just before or after one of its next operations of this kind. */
  haltAt(boundary: Boundary, left: number) {
    this.#doom = { boundary, left };
  }

  spare() {
    this.#doom = undefined;
  }

  /** It was only frozen. What it had under way goes on, but it does not reach the platform again. */
  thaw() {
    this.state = "woken";
    this.#lost.abort();
    this.#thawed.open();
  }

  stop() {
    this.#lost.abort();
    void this.#agent.stop();
  }

  async #cross<Result>(boundary: Boundary | undefined, act: () => Promise<Result>): Promise<Result> {
    this.crossings++;
    try {
      for (let turns = this.#random.pick([0, 0, 0, 1, 5]); turns > 0; turns--) await setImmediate();
      await this.#reach(boundary);
      return await act().finally(() => this.#reach(boundary));
    } finally {
      this.crossings--;
    }
  }

  async #reach(boundary: Boundary | undefined) {
    if (this.#doom && this.#doom.boundary === boundary && this.#doom.left-- === 0) {
      this.state = "halted";
      this.halted.open();
    }
    if (this.state === "halted") await this.#thawed.opened;
  }

  #storeBehind(store: Store): Store {
    const kindOf = (id: string) => (isClaimKey(id) ? "claims" : "commit");
    return {
      ...store,
      // The fleet does the sweeping.
      claimDue: async () => [],
      load: (id) => this.#cross(isClaimKey(id) ? "claims" : undefined, () => store.load(id)),
      commit: (commit) => this.#cross(kindOf(commit.conversationId), () => store.commit(commit)),
      append: (append) => this.#cross("commit", () => store.append(append)),
      readJournal: (journal) => this.#cross(undefined, () => store.readJournal(journal)),
      count: (...args) => this.#cross(undefined, () => store.count(...args)),
      countAll: (...args) => this.#cross(undefined, () => store.countAll(...args)),
    };
  }

  #adapterBehind(adapter: Adapter): Adapter {
    const behind =
      <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>) =>
      (...args: Args) =>
        this.#cross("screen", async () => (this.state === "woken" ? undefined : [await call(...args)])).then(
          (results) => (results ? results[0] : FOREVER),
        );
    return {
      ...adapter,
      post: behind(adapter.post),
      edit: behind(adapter.edit),
      remove: behind(adapter.remove),
      find: behind(adapter.find),
      whisper: behind(adapter.whisper),
    };
  }
}
