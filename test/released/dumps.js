// Stores as text and back. Nothing here knows Errand's tables or keys.
import { Redis } from "ioredis";
import Database from "libsql";

export function dumpSqlite(file) {
  const database = new Database(file);
  const rows = (query) => database.prepare(query).raw().all();
  const literal = (value) =>
    typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : (value ?? "NULL");
  const lines = [`PRAGMA user_version = ${rows("PRAGMA user_version")[0][0]};`, "BEGIN;"];
  for (const [type, name, sql] of rows("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL")) {
    lines.push(`${sql};`);
    if (type !== "table") continue;
    for (const row of rows(`SELECT * FROM ${name}`)) {
      lines.push(`INSERT INTO ${name} VALUES (${row.map(literal).join(", ")});`);
    }
  }
  database.close();
  return [...lines, "COMMIT;", ""].join("\n");
}

export function loadSqlite(file, dump) {
  const database = new Database(file);
  database.exec(dump);
  database.close();
}

const pairs = (flat) => flat.flatMap((item, index) => (index % 2 ? [] : [[item, flat[index + 1]]]));

const REDIS_TYPES = {
  string: {
    read: (redis, key) => redis.get(key),
    write: (redis, key, value) => redis.set(key, value),
  },
  hash: {
    read: (redis, key) => redis.hgetall(key),
    write: (redis, key, value) => redis.hset(key, value),
  },
  list: {
    read: (redis, key) => redis.lrange(key, 0, -1),
    write: (redis, key, value) => redis.rpush(key, value),
  },
  zset: {
    read: async (redis, key) =>
      Object.fromEntries(pairs((await redis.zrange(key, 0, -1, "WITHSCORES")).flat())),
    write: (redis, key, value) =>
      redis.zadd(key, ...Object.entries(value).flatMap(([member, score]) => [score, member])),
  },
  stream: {
    read: async (redis, key) => Object.fromEntries(await redis.xrange(key, "-", "+")),
    write: (redis, key, value) =>
      Promise.all(Object.entries(value).map(([id, fields]) => redis.xadd(key, id, ...fields))),
  },
};

/** One key on each line. `ttlMs` is the time that it had left. */
export function dumpRedis(url) {
  return withRedis(url, async (redis) => {
    let dump = "";
    for (const key of (await redis.keys("*")).sort()) {
      const [type, ttl] = await Promise.all([redis.type(key), redis.pttl(key)]);
      if (type === "none") continue;
      const value = await REDIS_TYPES[type].read(redis, key);
      dump += `${JSON.stringify({ key, type, ttlMs: ttl < 0 ? undefined : ttl, value })}\n`;
    }
    return dump;
  });
}

export function loadRedis(url, dump) {
  return withRedis(url, async (redis) => {
    for (const line of dump.trim().split("\n")) {
      const { key, type, ttlMs, value } = JSON.parse(line);
      await REDIS_TYPES[type].write(redis, key, value);
      if (ttlMs !== undefined) await redis.pexpire(key, ttlMs);
    }
  });
}

async function withRedis(url, work) {
  const redis = new Redis(url);
  try {
    return await work(redis);
  } finally {
    redis.disconnect();
  }
}
