import type { Environment } from "../../config/environment.js";
import type { Shelf, Store } from "../../ports/store.js";
import { isSealed, type Keyring, MissingKey } from "../../util/keyring.js";
import { isPersonal } from "./accounts/names.js";
import { fileShelf } from "./file-shelf.js";
import { isLock } from "./lock.js";

export type Shelves = Pick<Store, "shelf" | "accountShelf">;

/** Sign-ins, sealed if there is a key. `list` leaves out people's own, so that it stays short. */
export interface Credentials extends Shelf {
  keyring: Keyring | undefined;
  /** Of all that is kept. It is as long as there are people. */
  names(): Promise<string[]>;
  /** As it is stored. */
  peek(name: string): Promise<unknown>;
}

/**
 * With no Redis they are files that only their owner can read, since `errand mcp login` cannot write
 * to the SQLite store of a running bot.
 */
export function openCredentials(
  folder: string,
  { redisUrl, keyring }: Pick<Environment, "redisUrl" | "keyring"> = {},
  store?: Shelves,
): Credentials {
  const redis = redisUrl ? store : undefined;
  const shared = redis?.shelf("mcp") ?? fileShelf(folder, "mcp");
  const people = redis ? (redis.accountShelf?.() ?? shared) : fileShelf(folder, "mcp", "people");
  const shelfOf = (name: string): Shelf => (isPersonal(name) ? people : shared);
  const peek = (name: string): Promise<unknown> => shelfOf(name).get(name);
  return {
    keyring,
    peek,
    put: (name, value) => shelfOf(name).put(name, keyring?.seal(value, name) ?? value),
    async get(name) {
      const stored = await peek(name);
      // Shared sign-ins may be from before there was a key. A person's never is.
      if (!isSealed(stored)) return isPersonal(name) ? undefined : stored;
      if (!keyring?.canOpen(stored)) throw new MissingKey();
      try {
        return keyring.open(stored, name);
      } catch {
        // It is damaged, or was moved here from another name.
        return undefined;
      }
    },
    remove: (name) => shelfOf(name).remove(name),
    list: () => shared.list(),
    async names() {
      const lists = await Promise.all([shared.list(), people.list()]);
      return [...new Set(lists.flatMap((list) => [...list.keys()]))].filter((name) => !isLock(name));
    },
  };
}
