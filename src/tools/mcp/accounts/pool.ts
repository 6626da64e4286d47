import { ToolError } from "../../define-tool.js";

export interface PoolLimits {
  /** For one server, in one process. */
  most: number;
  idleMs: number;
}

export const POOL_LIMITS: PoolLimits = { most: 100, idleMs: 5 * 60_000 };

interface Slot<Item> {
  item: Item;
  users: number;
  timer?: NodeJS.Timeout;
}

/** Connections that open on demand. One that is in use is closed only by `close`. */
export class Pool<Item extends { close(): Promise<void> }> {
  /** The least recently used first. */
  readonly #slots = new Map<string, Slot<Item>>();
  /** Also those that were dropped, and are in use or closing. */
  readonly #open = new Set<Slot<Item>>();
  #isClosed = false;

  constructor(private readonly limits: PoolLimits) {}

  async use<Result>(key: string, make: () => Item, work: (item: Item) => Promise<Result>): Promise<Result> {
    const slot = this.#slots.get(key) ?? this.#add(make);
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    clearTimeout(slot.timer);
    slot.users++;
    try {
      return await work(slot.item);
    } finally {
      slot.users--;
      if (this.#slots.get(key) !== slot) this.#closeIfUnused(slot);
      else if (slot.users === 0) slot.timer = setTimeout(() => this.#drop(key), this.limits.idleMs).unref();
    }
  }

  /** They take no more calls, and close once those that run have ended. */
  drop(isMeant: (item: Item) => boolean): void {
    for (const [key, { item }] of this.#slots) if (isMeant(item)) this.#drop(key);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.drop(() => true);
    await Promise.allSettled([...this.#open].map(({ item }) => item.close()));
  }

  #add(make: () => Item): Slot<Item> {
    if (this.#isClosed) throw new ToolError("Not run: Errand is stopping.");
    const { most } = this.limits;
    if (this.#slots.size >= most) {
      const [idle] = [...this.#slots].find(([, { users }]) => users === 0) ?? [];
      if (idle === undefined) {
        throw new ToolError(
          `Not run: the limit of ${most} people at once on this server is reached. Try again shortly.`,
        );
      }
      this.#drop(idle);
    }
    const slot = { item: make(), users: 0 };
    this.#open.add(slot);
    return slot;
  }

  #drop(key: string): void {
    const slot = this.#slots.get(key);
    this.#slots.delete(key);
    if (slot) this.#closeIfUnused(slot);
  }

  #closeIfUnused(slot: Slot<Item>): void {
    if (slot.users > 0) return;
    clearTimeout(slot.timer);
    void Promise.allSettled([slot.item.close()]).then(() => this.#open.delete(slot));
  }
}
