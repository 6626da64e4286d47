import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { conversationIdOf } from "../../src/agent/ids.js";
import { createLog } from "../../src/config/log.js";
import type { Place, PlatformEvent } from "../../src/ports/events.js";
import { EmbeddedScheduler } from "../../src/store/sqlite/scheduler.js";
import { BOUNDARIES, type Boundary, Replica, type Surroundings } from "./replica.js";

const REPLICAS = 3;
/** The least time that passes before a real replica takes over from another. */
const TAKE_OVER_MS = 6000;
const MOST_SWEEPS = 500;

/** Replicas on one store. Any of them may take an event or a step, and one that halts is replaced. */
export class Fleet {
  crashes = 0;
  thaws = 0;
  readonly #all: Replica[] = [];
  /** It takes no steps, so it never halts. */
  readonly #inspector: Replica;
  readonly #scheduler = new EmbeddedScheduler(createLog({ level: "silent", secrets: [] }));
  readonly #steppers = new Map<string, Replica>();
  readonly #places = new Map<string, Place>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly passTime: (ms: number) => void,
  ) {
    this.#inspector = new Replica(surroundings, async () => {});
    for (let count = 0; count < REPLICAS; count++) this.#launch();
    void this.#scheduler.start({
      step: (id) => this.#step(id),
      nudge: (id) => this.#steppers.get(id)?.worker?.nudge(id),
    });
  }

  /** Like a platform, it sends an event again until that is acknowledged. */
  async send(event: PlatformEvent) {
    if (event.type === "message") this.#places.set(conversationIdOf(event.place), event.place);
    const replica = this.#pick();
    await Promise.race([replica.intake.accept(event), replica.halted.opened]);
    if (replica.state !== "running") await this.send(event);
  }

  doomOne() {
    const { random } = this.surroundings;
    const boundary = random.pick([...BOUNDARIES]);
    this.#pick().haltAt(boundary, random.between(0, boundary === "write" ? 1 : 8));
  }

  doomAll(boundary: Boundary) {
    for (const replica of this.#all) replica.haltAt(boundary, 0);
  }

  spareAll() {
    for (const replica of this.#all) replica.spare();
  }

  /** This share of those that halted turn out to have been frozen. */
  thaw(percent: number) {
    for (const replica of this.#all) {
      if (replica.state !== "halted" || !this.surroundings.random.percent(percent)) continue;
      replica.thaw();
      this.thaws++;
    }
  }

  /** Lets the timers that are due fire. */
  async wakeAll() {
    for (const id of this.#places.keys()) await this.#scheduler.wake(id);
  }

  /** Resolves when nothing more will happen until someone acts. */
  async rest() {
    const { intake } = this.#inspector;
    for (let sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
      await this.#quiet();
      const places = [...this.#places];
      const states = await Promise.all(places.map(([, place]) => intake.inspect(place)));
      const busy = places.filter((_, index) => states[index].busy);
      if (busy.length === 0 && !this.#isBusy) return;
      for (const [id] of busy) await this.#scheduler.wake(id);
    }
    throw new Error("A conversation never came to rest.");
  }

  stop() {
    this.#scheduler.abandon();
    for (const replica of [...this.#all, this.#inspector]) replica.stop();
  }

  get #isBusy() {
    return (
      this.#steppers.size > 0 || this.#all.some(({ state, crossings }) => state !== "halted" && crossings)
    );
  }

  async #quiet() {
    // The agent itself lets a turn of the event loop pass before some calls.
    for (let quietTurns = 0; quietTurns < 5; quietTurns = this.#isBusy ? 0 : quietTurns + 1) {
      await (this.#isBusy ? sleep(1) : setImmediate());
    }
  }

  async #step(id: string) {
    const replica = this.#pick();
    this.#steppers.set(id, replica);
    await replica.step(id);
    this.#steppers.delete(id);
    if (replica.state !== "running") await this.#scheduler.wake(id);
  }

  #pick() {
    return this.surroundings.random.pick(this.#all.filter(({ state }) => state === "running"));
  }

  #launch() {
    const replica = new Replica(this.surroundings, (id) => this.#scheduler.wake(id));
    this.#all.push(replica);
    void replica.halted.opened.then(() => {
      this.crashes++;
      this.passTime(TAKE_OVER_MS);
      this.#launch();
    });
  }
}
