import { type Finding, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import { shardOf } from "../../ports/store.js";
import { Acknowledgements } from "./acknowledgements.js";
import { beforeDeadline } from "./deadline.js";
import type { Keys } from "./keys.js";
import { Lineage } from "./lineage.js";
import type { Link } from "./link.js";
import { parseInfo } from "./preflight.js";
import { isForbidden } from "./refusals.js";
import { READ_PRIMARY } from "./scripts.js";

const CHECK_MS = 1000;
const SURVEY_INTERVAL_MS = 10_000;
/** A replica reports every second. One that is silent for longer may be gone, or be back under another entry. */
const MAX_LAG_S = 2;

const forbidden = (command: string): Finding =>
  warning(
    `This Redis does not let Errand run ${command}, so writes do not wait for replicas, and a failover can ` +
      `repeat one. If it has a replica, allow ${command}.`,
  );

type PrimaryReply = [info: string | null, revision: string | null];

interface Primary {
  /** Changes at a restart or a promotion. */
  id: string;
  online: number;
  /** How many replicas must confirm a commit. */
  needed: number;
}

/**
 * Redis remembers the most replicas that each shard's primary has had, since a primary stops listing
 * one whose link is cut. That many must confirm a commit. A promoted primary starts counting afresh.
 */
export class Replication {
  readonly lineage = new Lineage();
  readonly #acknowledgements = new Map<string, Acknowledgements>();
  #timer: NodeJS.Timeout | undefined;
  #mayWait: boolean | undefined;
  #closed = false;
  #lastSaid: string | undefined;

  constructor(
    private readonly link: Link,
    private readonly keys: Keys,
    private readonly log: Log,
  ) {}

  /** Replicas must be counted while they are there, even if nothing is written meanwhile. */
  async watch(): Promise<void> {
    const look = (): Promise<void> =>
      this.survey().then(
        (finding) => this.#say(finding),
        (error) => this.link.report(error),
      );
    this.#timer = setInterval(look, SURVEY_INTERVAL_MS).unref();
    this.link.client.on("ready", look);
    await look();
  }

  /** Whether writes wait for replicas. Records their number only while watching. */
  async survey(): Promise<Finding> {
    const records = await this.link.request((client) => client.hgetall(this.keys.replicas));
    const primaries = await this.link.acrossShards(async (shards) => {
      const [info] = await this.link.run<PrimaryReply>(READ_PRIMARY, this.keys.probes(shards));
      return [info === null ? undefined : await this.#count(info, shards, records)];
    });
    const known = primaries.filter((primary) => primary !== undefined);
    if (known.length < primaries.length) return forbidden("INFO");

    // Waiting for no replicas never blocks.
    this.#mayWait ??= await this.link
      .request((client) => client.wait(0, 1))
      .then(
        () => true,
        (error) => (isForbidden(error) ? false : undefined),
      );
    if (this.#mayWait === false) return forbidden("WAIT");

    const most = Math.max(...known.map(({ needed }) => needed));
    const short = known.find(({ online, needed }) => online < needed);
    if (short) return this.#heldUp(short.online, short.needed);
    if (most === 0) return ok("It has no replica, so writes wait for none.");
    return ok(
      `A write starts only once ${most === 1 ? "the replica has" : `${most} replicas have`} its record.`,
    );
  }

  isReplicated(conversationId: string, revision: string): Promise<boolean> {
    return beforeDeadline(CHECK_MS, this.#check(conversationId, revision)).catch((error) => {
      this.link.report(error);
      return false;
    });
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#timer);
    for (const acknowledgements of this.#acknowledgements.values()) acknowledgements.close();
  }

  async #check(conversationId: string, revision: string): Promise<boolean> {
    const shard = shardOf(conversationId);
    const [[info, stored], record] = await Promise.all([
      this.link.run<PrimaryReply>(READ_PRIMARY, this.keys.conversation(conversationId)),
      this.link.request((client) => client.hget(this.keys.replicas, String(shard))),
    ]);
    // After a failover, the commit may be gone.
    if (!this.lineage.includes(stored ?? undefined, revision)) return false;
    if (info === null) return true;
    const { id, needed } = await this.#count(info, [shard], { [shard]: record });
    if (needed === 0) return true;
    if (this.#closed) return false;

    const confirmed = await this.#acknowledgementsOf(id, shard).count(needed);
    this.#mayWait = Number.isFinite(confirmed);
    if (confirmed < needed) this.#say(this.#heldUp(confirmed, needed));
    return confirmed >= needed;
  }

  /** A record is "<replicas> <primary's id>", by shard. These shards have one primary, which gave `text`. */
  async #count(
    text: string,
    shards: readonly number[],
    records: Record<string, string | null>,
  ): Promise<Primary> {
    const info = parseInfo(text);
    if (info.get("role") === "slave") throw new Error("This Redis is now a replica.");
    const id = info.get("master_replid") ?? "";
    const wasPromoted = /[^0]/.test(info.get("master_replid2") ?? "");
    // A backup by redis-cli is listed too, with port 0.
    const online = [...text.matchAll(/ip=([^,]+,port=[1-9]\d*),state=online,.*lag=(\d+)/g)];
    const live = new Set(
      online.filter(([, , lag]) => Number(lag) <= MAX_LAG_S).map(([, address]) => address),
    );
    const remembered = shards.map((shard) => {
      const [count = 0, primaryId] = records[shard]?.split(" ") ?? [];
      return wasPromoted && primaryId !== id ? 0 : Number(count);
    });

    const most = Math.max(live.size, ...remembered);
    const record = `${most} ${id}`;
    const outdated = shards.filter((shard) => (records[shard] ?? `0 ${id}`) !== record);
    if (this.#timer && outdated.length > 0) {
      await this.link
        .request((client) => client.hset(this.keys.replicas, ...outdated.flatMap((shard) => [shard, record])))
        .catch((error) => this.link.report(error));
    }
    return { id, online: online.length, needed: Math.max(most, online.length) };
  }

  #acknowledgementsOf(id: string, shard: number): Acknowledgements {
    const [key = ""] = this.keys.probes([shard]);
    const known = this.#acknowledgements;
    const found = known.get(id) ?? new Acknowledgements(this.link, key, id, () => known.delete(id));
    known.set(id, found);
    return found;
  }

  #heldUp(present: number, needed: number): Finding {
    return warning(
      `Writes wait, because ${present} of ${needed} Redis replicas answer. Restore the others, or if one has ` +
        `been removed for good, run \`DEL ${this.keys.replicas}\` in Errand's database.`,
    );
  }

  #say({ status, message }: Finding): void {
    if (status !== "ok" && message !== this.#lastSaid) this.log.warn({}, message);
    this.#lastSaid = message;
  }
}
