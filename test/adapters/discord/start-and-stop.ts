import { text } from "node:stream/consumers";
import { createDiscordAdapter } from "../../../src/adapters/discord/index.js";
import type { Intake } from "../../../src/ports/adapter.js";

// A process that runs an adapter for each stand-in until its input ends, and then has no reason to stay.
const servers: { DISCORD_TOKEN: string; DISCORD_API_URL: string }[] = JSON.parse(process.argv.at(-1) ?? "");
const nothing = () => {};
const log = { debug: nothing, info: nothing, warn: nothing, error: nothing };
const down = () => Promise.reject(new Error("The store is down."));
const intake: Intake = { accept: down, inspect: down, once: down, setBookmark: down, bookmarks: down };
const adapters = servers.map(({ DISCORD_TOKEN: token, DISCORD_API_URL: apiUrl }) =>
  createDiscordAdapter({
    token,
    apiUrl,
    log,
    repliesInline: () => false,
    greeting: () => ({ text: "", prompts: [] }),
  }),
);

await Promise.all(adapters.map((adapter) => adapter.start(intake)));
console.log("connected");
await text(process.stdin);
await Promise.all(adapters.map((adapter) => adapter.stop()));
