import { Agent } from "../../src/agent/runtime/agent.js";
import type { Conversation } from "../../src/agent/runtime/conversation.js";
import { parseSettings } from "../../src/config/settings.js";
import type { Adapter, Intake } from "../../src/ports/adapter.js";
import type { Model } from "../../src/ports/model.js";
import type { Commit, Worker as Stepper, Store } from "../../src/ports/store.js";
import type { Tool } from "../../src/tools/define-tool.js";
import { createToolbox } from "../../src/tools/toolbox.js";
import { gate } from "../support/tools.js";

export interface Outside {
  store: Store;
  adapter: Adapter;
  model: Model;
  tools: Tool[];
  yaml?: string;
}

const BUDGETS = "budgets: {tokensPerDay: {total: 1000000000}}";
const ignore = () => {};
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/**
 * The real agent, stepped by hand. All that it does to the outside passes through `#cross`, so once
 * halted it has no effect at all: it has crashed, or if it is thawed later, it was frozen.
 */
export class Worker {
  /** The boundaries that it has come to, such as "before post 2". */
  readonly boundaries: string[] = [];
  /** What its commits have stored, such as "refund started". */
  readonly stored = new Set<string>();
  readonly intake: Intake;
  readonly #agent: Agent;
  readonly #halted = gate();
  readonly #thawed = gate();
  readonly #counts = new Map<string, number>();
  readonly #states = new Map<string, Conversation>();
  #isHalted = false;
  #stepper: Stepper | undefined;
  #steps: Promise<void>[] = [];
  #crossings = 0;

  constructor(
    outside: Outside,
    private readonly haltAt?: string,
  ) {
    const settings = parseSettings(`${BUDGETS}\n${outside.yaml ?? ""}`);
    const store = this.#storeBehind(outside.store);
    const adapter = this.#adapterBehind(outside.adapter);
    const tools = outside.tools.map((tool) => ({
      ...tool,
      execute: (args, context) => this.#cross([tool.name], () => tool.execute(args, context)),
    }));
    const model: Model = {
      name: outside.model.name,
      complete: (...args) => this.#cross([this.#number("model call")], () => outside.model.complete(...args)),
    };
    const scheduler = {
      start: async (stepper: Stepper) => {
        this.#stepper = stepper;
      },
      wake: async () => {},
      stop: async () => {},
    };
    this.#agent = new Agent({
      settings,
      backend: { name: "test", store, scheduler, close: async () => {} },
      tools: createToolbox({ tools, settings, store, log }),
      models: new Map([["default", model]]),
      adapters: [adapter],
      log,
    });
    this.intake = this.#agent.intakeFor(adapter);
    void this.#agent.start();
  }

  get isHalted() {
    return this.#isHalted;
  }

  /** Resolves when there is nothing left to do, or when this worker halts. */
  step(conversationId: string) {
    if (!this.#stepper) throw new Error("The agent has not started.");
    // It is never told that it has lost the conversation: fencing alone must stop it.
    const step = this.#stepper.step(conversationId, new AbortController().signal);
    this.#steps.push(step);
    return this.unlessHalted(step);
  }

  async unlessHalted(work: Promise<unknown>) {
    await Promise.race([work, this.#halted.opened]);
  }

  halt() {
    this.#isHalted = true;
    this.#halted.open();
  }

  /** Lets it go on from where it stood. Resolves when it has done all that it is going to. */
  async thaw() {
    this.#thawed.open();
    await Promise.all(this.#steps);
    // The agent itself lets a turn of the event loop pass before some calls.
    for (let quietTurns = 0; quietTurns < 5; quietTurns = this.#crossings > 0 ? 0 : quietTurns + 1) {
      await new Promise(setImmediate);
    }
  }

  stop() {
    void this.#agent.stop();
  }

  async #cross<Result>(names: string[], act: () => Result | Promise<Result>): Promise<Result> {
    this.#crossings++;
    try {
      await this.#reach(names.map((name) => `before ${name}`));
      return await Promise.resolve()
        .then(act)
        .finally(() => this.#reach(names.map((name) => `after ${name}`)));
    } finally {
      this.#crossings--;
    }
  }

  async #reach(boundaries: string[]) {
    this.boundaries.push(...boundaries);
    if (this.haltAt && boundaries.includes(this.haltAt)) this.halt();
    if (this.#isHalted) await this.#thawed.opened;
  }

  #number(name: string) {
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
    return `${name} ${this.#counts.get(name)}`;
  }

  #storeBehind(store: Store): Store {
    return {
      ...store,
      // The test does the sweeping.
      claimDue: async () => [],
      load: (id) => this.#cross([], () => store.load(id)),
      readJournal: (journal) => this.#cross([], () => store.readJournal(journal)),
      count: (...args) => this.#cross([], () => store.count(...args)),
      countAll: (...args) => this.#cross([], () => store.countAll(...args)),
      append: (append) => this.#cross([this.#number("event")], () => store.append(append)),
      commit: (commit) => this.#commit(store, commit),
    };
  }

  #commit(store: Store, commit: Commit) {
    const state = commit.state as Conversation;
    const news = newsIn(state, this.#states.get(commit.conversationId));
    const names = news.map((item) => `commit of ${item}`);
    return this.#cross(names, async () => {
      const result = await store.commit(commit);
      if (result !== "committed") return result;
      this.#states.set(commit.conversationId, state);
      for (const item of news) this.stored.add(item);
      return result;
    });
  }

  #adapterBehind(adapter: Adapter): Adapter {
    const behind =
      <Args extends unknown[], Result>(name: string, call: (...args: Args) => Promise<Result>) =>
      (...args: Args) =>
        this.#cross([this.#number(name)], () => call(...args));
    return {
      ...adapter,
      describe: behind("describe", adapter.describe),
      post: behind("post", adapter.post),
      edit: behind("edit", adapter.edit),
      preview: behind("preview", adapter.preview),
      remove: behind("remove", adapter.remove),
      find: behind("find", adapter.find),
      whisper: behind("whisper", adapter.whisper),
    };
  }
}

/** Commits are named by what they store, not numbered, since outcomes that coincide share one. */
function newsIn(after: Conversation, before: Conversation | undefined) {
  const known = before ? factsOf(before) : [];
  const left = before?.outbox.filter(({ key }) => !after.outbox.some((letter) => letter.key === key)) ?? [];
  return [
    ...factsOf(after).filter((fact) => !known.includes(fact)),
    ...left.map(({ key }) => `${letterName(key)} finished`),
    ...(before && after.turns.length < before.turns.length ? ["the turn's end"] : []),
  ];
}

function factsOf({ turns, outbox }: Conversation) {
  return [
    ...turns.flatMap(({ messages, calls }) => [
      ...messages.map(({ role }, index) => `${role} message ${Math.ceil(index / 2)}`),
      ...calls.filter(({ effect }) => effect === "write").map(({ tool, state }) => `${tool} ${state}`),
    ]),
    ...outbox
      .filter(({ ids }) => ids.length > 0)
      .map(({ key, ids }) => `${letterName(key)} part ${ids.length}`),
    ...outbox.filter(({ status }) => status === "draft").map(({ key }) => `${letterName(key)} as a draft`),
  ];
}

const letterName = (key: string) => `letter ${key.split(".")[1]}`;
