import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import type { Adapter, Workspace } from "../../ports/adapter.js";
import type { Address, Place } from "../../ports/events.js";
import { within } from "../../util/async.js";
import { MINUTE_MS } from "../../util/time.js";

/** What comes later is there at the page's next refresh. */
const PATIENCE_MS = 300;
/** Turns wait on the same look-ups. */
const LOOK_UPS_AT_ONCE = 2;

/** Names and links from the platforms. A page asks every few seconds, so failures are remembered too. */
export class Directory {
  readonly #known = new LRUCache<string, Promise<unknown>>({ max: 2000, ttl: 5 * MINUTE_MS });
  readonly #queue = new PQueue({ concurrency: LOOK_UPS_AT_ONCE });

  constructor(
    private readonly adapters: Adapter[],
    /** Of a person's or a group's id, if its form tells. */
    readonly platformOf: (id: string) => string | undefined,
  ) {}

  async nameOf(id: string, from: Place): Promise<string | undefined> {
    const name = await this.#ask(from.platform, ["name", id, from.workspace], (its) =>
      its.nameOf?.(id, from),
    );
    return name?.replace(/^@/, "");
  }

  async linkTo(place: Place): Promise<string | undefined> {
    if (place.direct) return undefined;
    return this.#ask(place.platform, ["link", place.channel, place.thread], (its) => its.linkTo?.(place));
  }

  placeAt(address: Address): Promise<Place | undefined> {
    return this.#ask(address.platform, ["place", address.channel], (its) => its.placeAt?.(address));
  }

  async #ask<Answer>(
    platform: string,
    question: unknown[],
    ask: (workspace: Workspace) => Promise<Answer | undefined> | undefined,
  ): Promise<Answer | undefined> {
    const workspace = this.adapters.find((adapter) => adapter.platform === platform)?.workspace;
    if (!workspace) return undefined;
    const key = JSON.stringify([platform, ...question]);
    if (!this.#known.has(key))
      this.#known.set(
        key,
        this.#queue.add(async () => ask(workspace)).catch(() => undefined),
      );
    return within(PATIENCE_MS, this.#known.get(key) as Promise<Answer | undefined>);
  }
}
