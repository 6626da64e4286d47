import { randomUUID } from "node:crypto";
import type { Shelf } from "../../ports/store.js";
import { decode, encode } from "../encoding.js";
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

export function createShelf(link: Link, [values, versions]: [string, string]): Shelf {
  return {
    async put(name, value) {
      await link.run(PUT, [values, versions], [encode(name), encode(value), randomUUID()]);
    },
    async get(name) {
      const json = await link.request((client) => client.hget(values, encode(name)));
      return json === null ? undefined : decode(json);
    },
    async remove(name) {
      await link.run(REMOVE, [values, versions], [encode(name)]);
    },
    async list() {
      const all = await link.request((client) => client.hgetall(versions));
      return new Map(Object.entries(all).map(([name, version]) => [decode<string>(name), version]));
    },
  };
}
