// A bot's use of a store, for tests that need a real process. It prints what happens, holds each
// step until it is lost, and shuts down when its input ends.
import { once } from "node:events";

const location = process.argv[2];
const ignore = () => {};
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const backend = location.startsWith("redis")
  ? await (await import("../../src/store/redis/index.js")).openRedis({ url: location, log })
  : await (await import("../../src/store/sqlite/index.js")).openSqlite({ directory: location, log });

await backend.scheduler.start({
  async step(id, lost) {
    console.log(`step ${id}`);
    await once(lost, "abort");
  },
  nudge: ignore,
});
await backend.store.setBookmark("replica", "started", "yes");
console.log("ready");

await once(process.stdin.resume(), "end");
await backend.scheduler.stop();
await backend.close();
