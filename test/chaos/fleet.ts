import { setTimeout as sleep } from "node:timers/promises";
import type { ReplicatedRedis } from "../support/redis-replicas.js";
import { mayBeForgotten } from "./checker.js";
import { failOver, type Lag } from "./failover.js";
import type { Random } from "./random.js";
import type { Replica } from "./replica.js";
import type { Tally } from "./tally.js";

const NAMES = ["a", "b", "c"];
const START_TRIES = 20;
/** Longer than the 5 s lock, so that the frozen replica's conversations are taken over. */
const FREEZE_MS = [7000, 9000] as const;
const OUTAGE_MS = [300, 6000] as const;
const LAG_MS = [500, 2000] as const;

export interface Span {
  from: number;
  to: number;
}

/** Three replicas and their Redis, and the harm that can be done to them. */
export class Fleet {
  /** Replicas that exited by themselves. */
  readonly problems: string[] = [];
  /** By replica, for as long as it is down. */
  readonly killedAt = new Map<string, number>();
  /** When a replica was frozen or Redis was down. */
  readonly stalls: Span[] = [];
  readonly lags: Lag[] = [];
  /** Each replica's version of the settings. The first rollout is under way from the start. */
  readonly #versions = new Map(NAMES.map((name, index) => [name, index === 0 ? 1 : 0]));
  readonly #replicas = new Map<string, Replica>();
  #frozen: string | undefined;
  #redeploying: string | undefined;
  #leaving: Replica | undefined;
  #closed = false;

  constructor(
    private readonly launch: (name: string, version: number) => Replica,
    private readonly redis: ReplicatedRedis,
    private readonly tally: Tally,
  ) {}

  async start() {
    await Promise.all(NAMES.map((name) => this.#start(name)));
  }

  async kill(random: Random) {
    const name = this.#victim(random);
    this.killedAt.set(name, Date.now());
    await this.#replicas.get(name)?.kill();
    this.tally.kills++;
    await sleep(random.between(200, 1500));
    await this.#start(name);
    this.killedAt.delete(name);
  }

  async freeze(random: Random) {
    this.#frozen = this.#victim(random);
    const replica = this.#replicas.get(this.#frozen);
    replica?.signal("SIGSTOP");
    this.tally.freezes++;
    const frozenAt = Date.now();
    await this.#stall(random.between(...FREEZE_MS), () => {
      for (const lag of this.lags)
        if (mayBeForgotten({ postedAt: frozenAt }, [lag])) lag.thaws.push(Date.now());
      replica?.signal("SIGCONT");
    });
    this.#frozen = undefined;
  }

  async restartRedis(random: Random) {
    await this.redis.primary.kill();
    this.tally["Redis restarts"]++;
    await this.#stall(random.between(...OUTAGE_MS), () => this.redis.primary.restart());
  }

  async failOver(random: Random) {
    await failOver(this.redis, random.between(...LAG_MS), random.pick(["stall", "cut"]), this.lags);
    this.tally["Redis failovers"]++;
  }

  /** One step of a rollout: a replica with the oldest settings is stopped, and started with the next. */
  async redeploy() {
    const oldest = Math.min(...this.#versions.values());
    const isNext = (name: string) => this.#versions.get(name) === oldest && name !== this.#frozen;
    while (!NAMES.some(isNext)) await sleep(100);
    const [name] = NAMES.filter(isNext);
    this.#redeploying = name;
    this.#leaving = this.#replicas.get(name);
    this.#leaving?.signal("SIGTERM");
    await this.#leaving?.exited;
    this.#versions.set(name, oldest + 1);
    this.tally.redeployments++;
    await this.#start(name);
    this.#redeploying = undefined;
  }

  async close() {
    this.#closed = true;
    await Promise.all([...this.#replicas.values()].map((replica) => replica.kill()));
  }

  /** With one restart and one freeze at a time, some replica always hears Discord. */
  #victim(random: Random) {
    const busy = [this.#frozen, this.#redeploying, ...this.killedAt.keys()];
    return random.pick(NAMES.filter((name) => !busy.includes(name)));
  }

  async #stall(ms: number, end: () => unknown) {
    const span = { from: Date.now(), to: Number.POSITIVE_INFINITY };
    this.stalls.push(span);
    await sleep(ms);
    await end();
    span.to = Date.now();
  }

  /** Errand does not start without Redis, so this tries again, as a supervisor would. */
  async #start(name: string) {
    for (let tries = 1; !this.#closed; tries++) {
      const replica = this.launch(name, this.#versions.get(name) ?? 0);
      this.#replicas.set(name, replica);
      try {
        await replica.ready;
      } catch (error) {
        if (tries === START_TRIES) throw error;
        await sleep(500);
        continue;
      }
      void replica.exited.then((how) => {
        if (how !== "SIGKILL" && !(how === 0 && replica === this.#leaving)) {
          this.problems.push(`Replica ${name} exited (${how}): ${replica.output.slice(-2000)}`);
        }
      });
      return;
    }
  }
}
