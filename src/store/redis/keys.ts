import { shardOf } from "../../ports/store.js";

/**
 * Every name that Errand uses in Redis. Keys that one script touches share a hash tag.
 * A new kind of key needs a line in inventory.ts, or an export leaves it out.
 */
export class Keys {
  readonly format: string;
  readonly queue: string;
  readonly nudges: string;
  readonly replicas: string;
  readonly importing: string;

  constructor(readonly prefix: string) {
    this.format = `${prefix}:format`;
    this.queue = `${prefix}:{queue}`;
    this.nudges = `${prefix}:nudges`;
    this.replicas = `${prefix}:replicas`;
    this.importing = `${prefix}:importing`;
  }

  conversation(id: string): [state: string, inbox: string] {
    const shard = this.#shard(shardOf(id));
    return [`${shard}:state:${id}`, `${shard}:inbox:${id}`];
  }

  mark(conversationId: string, mark: string): string {
    return `${this.#shard(shardOf(conversationId))}:${mark}`;
  }

  journal(id: string): [entries: string, expiry: string, order: string] {
    const shard = this.#shard(shardOf(id));
    return [`${shard}:journal:${id}`, `${shard}:journal-expiry:${id}`, `${shard}:journal-order:${id}`];
  }

  cards(shard: number): [entries: string, expiry: string] {
    return [`${this.#shard(shard)}:cards`, `${this.#shard(shard)}:cards-expiry`];
  }

  due(shard: number): string {
    return `${this.#shard(shard)}:due`;
  }

  dueIndexes(shards: readonly number[]): string[] {
    return shards.map((shard) => this.due(shard));
  }

  /** Keys that never exist, for sending a script to the servers that hold these shards. */
  probes(shards: readonly number[]): string[] {
    return shards.map((shard) => `${this.#shard(shard)}:probe`);
  }

  audit(shard: number): string {
    return `${this.#shard(shard)}:audit`;
  }

  counter(name: string): string {
    return `${this.prefix}:{count}:${name}`;
  }

  bookmarks(platform: string): [values: string, order: string] {
    return [`${this.prefix}:{bookmarks}:values:${platform}`, `${this.prefix}:{bookmarks}:order:${platform}`];
  }

  shelf(name: string): [values: string, versions: string] {
    const shelf = `${this.prefix}:{shelf:${name}}`;
    return [`${shelf}:values`, `${shelf}:versions`];
  }

  #shard(shard: number): string {
    return `${this.prefix}:{${shard}}`;
  }
}
