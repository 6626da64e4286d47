import { randomUUID } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { readBotFolder } from "../../src/app/bot-folder.js";
import { startBot } from "../../src/app/start.js";
import { createLog } from "../../src/config/log.js";
import { openRedis } from "../../src/store/redis/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { join } from "../../src/testing/participant.js";
import { Room } from "../../src/testing/room.js";
import { folderWith } from "../config/support.js";
import { startOpenAI } from "./openai/index.js";

interface Options {
  /** False sets no default model. */
  api?: "chat" | "responses" | false;
  env?: Record<string, string>;
  files?: Record<string, string>;
  redisUrl?: string;
}

/**
 * The agent between three models' servers and a chat in memory, which is quicker than a platform's stand-in.
 * Each model answers with its name. In `yaml`, SPARE and THIRD stand for a model's name and address.
 */
export async function stageModels(yaml: string, { api = "chat", env, files, redisUrl }: Options = {}) {
  const [main, spare, third] = await Promise.all([startOpenAI(), startOpenAI(), startOpenAI()]);
  const servers = [main, spare, third];
  for (const server of servers) server.respond = ({ body }) => `From ${body.model}.`;
  const folder = folderWith({
    ...files,
    "errand.yaml": yaml
      .replaceAll("SPARE", `name: spare, baseUrl: "${spare.url}"`)
      .replaceAll("THIRD", `name: third, baseUrl: "${third.url}"`),
  });
  const variables = api && { OPENAI_BASE_URL: main.url, OPENAI_MODEL: "main", OPENAI_API: api };
  const configured = await readBotFolder(folder, { ...variables, ...env });
  const logs: string[] = [];
  const { secrets } = configured.environment;
  const log = createLog({ secrets, destination: { write: (line) => logs.push(line) } });
  const backend = await (redisUrl
    ? openRedis({ url: redisUrl, prefix: randomUUID(), log })
    : openSqlite({ directory: folder, log }));
  const room = new Room("slack", "test");
  const bot = await startBot({ ...configured, log, backend, adapters: [room] });
  onTestFinished(async () => {
    await bot.stop();
    await Promise.all(servers.map((server) => server.close()));
    expect(servers.flatMap(({ violations }) => violations)).toEqual([]);
  });
  await bot.indexed();
  return {
    main,
    spare,
    third,
    room,
    log,
    logs,
    /** How many requests each server has had. */
    asked: () => servers.map(({ requests }) => requests.length),
    /** Gives all that the bot answers. */
    async say(text: string, { by = "Alice", channel = "general", thread = randomUUID() as string } = {}) {
      const messages = await join(room, by).say(text, { channel, thread });
      return messages.map((message) => message.text).join("\n");
    },
  };
}
