import { Redis } from "ioredis";
import { messageOf } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { ALL_SHARDS } from "../../ports/store.js";
import { type Client, COMMAND_TIMEOUT_MS } from "./clients.js";
import { beforeDeadline } from "./deadline.js";
import { explainRefusal } from "./refusals.js";

const QUIET_MS = 30_000;

type Script = <Reply>(...args: unknown[]) => Promise<Reply>;

/** The connection that carries requests. It bounds each one, and logs an outage once. */
export class Link {
  /** By their Lua text. */
  readonly #scripts = new Map<string, Script>();
  #state: "opening" | "up" | "down" | "closed" = "opening";
  #quietUntil = 0;
  #wantsOneSlot: boolean;

  constructor(
    readonly client: Client,
    private readonly log: Log,
  ) {
    this.#wantsOneSlot = client.isCluster;
    client.on("error", (error) => this.report(error));
    client.on("ready", () => {
      if (this.#state === "down") log.info({}, "Redis is back");
      if (this.#state !== "closed") this.#state = "up";
    });
    client.on("close", () => {
      if (this.#state !== "up") return;
      this.#state = "down";
      log.warn({}, "Lost the connection to Redis; work resumes when it is back");
    });
  }

  async request<Reply>(send: (client: Client) => Promise<Reply>): Promise<Reply> {
    if (this.client.status !== "ready") throw new Error("Redis cannot be reached.");
    this.#gatherWrites();
    try {
      return await beforeDeadline(COMMAND_TIMEOUT_MS, send(this.client));
    } catch (error) {
      throw explainRefusal(error);
    }
  }

  run<Reply>(lua: string, keys: string[], args: (string | number)[] = []): Promise<Reply> {
    const script = this.#scripts.get(lua) ?? this.#define(lua);
    return this.request(() => script(keys.length, keys, args));
  }

  /**
   * One request for all shards, or one for each where a script must keep to one slot. Hosts that
   * hide CLUSTER show that only by refusing.
   */
  async acrossShards<Item>(send: (shards: readonly number[]) => Promise<Item[]>): Promise<Item[]> {
    try {
      if (!this.#wantsOneSlot) return await send(ALL_SHARDS);
    } catch (error) {
      if (!/slot/i.test(messageOf(error))) throw error;
      this.#wantsOneSlot = true;
    }
    return this.gather(ALL_SHARDS.map((shard) => send([shard])));
  }

  /** Returns what it can, so that one node's failure does not hold up the others' conversations. */
  async gather<Item>(requests: Promise<Item[]>[]): Promise<Item[]> {
    const results = await Promise.allSettled(requests);
    const failures = results.filter((result) => result.status === "rejected");
    if (failures[0] && failures.length === results.length) throw failures[0].reason;
    if (failures[0]) this.report(failures[0].reason);
    return results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  }

  /** For errors that no caller waits on. They come in floods, so most are left at debug level. */
  report(error: unknown): void {
    const isNews = this.#state === "up" && Date.now() >= this.#quietUntil;
    if (isNews) this.#quietUntil = Date.now() + QUIET_MS;
    this.log[isNews ? "warn" : "debug"]({ error: messageOf(error) }, "Redis reported an error");
  }

  close(): void {
    this.#state = "closed";
    this.client.disconnect();
  }

  #define(lua: string): Script {
    const name = `errand${this.#scripts.size}`;
    this.client.defineCommand(name, { lua });
    const script: Script = Reflect.get(this.client, name).bind(this.client);
    this.#scripts.set(lua, script);
    return script;
  }

  /** A write to the socket costs more than the command in it, so those of one event-loop turn share one. */
  #gatherWrites(): void {
    if (!(this.client instanceof Redis) || this.client.stream.writableCorked) return;
    const { stream } = this.client;
    stream.cork();
    setImmediate(() => stream.uncork());
  }
}
