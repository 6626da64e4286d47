import { randomUUID } from "node:crypto";
import type { Store } from "../../ports/store.js";
import { decode, encode } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

// Versions have a hash of their own, so that listing them moves no value.
const PUT = `
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
`;
const REMOVE = `
redis.call('HDEL', KEYS[1], ARGV[1])
redis.call('HDEL', KEYS[2], ARGV[1])
`;

export function createShelves(link: Link, keys: Keys): Store["shelf"] {
  const put = link.script<null>("errandShelfPut", PUT);
  const remove = link.script<null>("errandShelfRemove", REMOVE);

  return (shelf) => {
    const [values, versions] = keys.shelf(shelf);
    return {
      async put(name, value) {
        await put([values, versions], [encode(name), encode(value), randomUUID()]);
      },
      async get(name) {
        const json = await link.request((client) => client.hget(values, encode(name)));
        return json === null ? undefined : decode(json);
      },
      async remove(name) {
        await remove([values, versions], [encode(name)]);
      },
      async list() {
        const all = await link.request((client) => client.hgetall(versions));
        return new Map(Object.entries(all).map(([name, version]) => [decode<string>(name), version]));
      },
    };
  };
}
