import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { readBotFolder } from "../../src/app/bot-folder.js";
import { type RunningBot, startBot } from "../../src/app/start.js";
import { createLog } from "../../src/config/log.js";
import type { Backend } from "../../src/ports/store.js";
import { openRedis } from "../../src/store/redis/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import type { Tool } from "../../src/tools/define-tool.js";
import type { ToolSource } from "../../src/tools/source.js";
import { oncePerFile } from "./cleanup.js";
import { startDiscord } from "./discord/index.js";
import { startOpenAI } from "./openai/index.js";
import type { Answer, Asked } from "./openai/types.js";
import { redisServerPath, startRedis, type TestRedis } from "./redis.js";
import { startSlack } from "./slack/index.js";
import type { Seen, Spot } from "./workplace.js";

export const PLATFORMS = ["slack", "discord"] as const;
export const STORES = redisServerPath ? (["sqlite", "redis"] as const) : (["sqlite"] as const);

export interface Cast {
  alice: string;
  bob: string;
  carol: string;
  /** A group of Bob and Carol. */
  leads: string;
  support: string;
  ops: string;
}

export interface Deployment {
  yaml?: string | ((cast: Cast) => string);
  tools?: Tool[];
  toolSource?: ToolSource;
  /** More of the bot folder, by path. */
  files?: Record<string, string | Uint8Array>;
  env?: Record<string, string>;
  /** False sets no model. */
  model?: "chat" | "responses" | false;
  /** It applies the folder's files again when they are saved. */
  reloads?: boolean;
  /** Stands between the bot and its store. */
  wrapBackend?: (backend: Backend) => Backend;
}

interface SceneOptions<Platform> extends Deployment {
  platform?: Platform;
  store?: "sqlite" | "redis";
  /** Instead of the server that this file's tests share. */
  redis?: TestRedis;
  /** What the model's server really takes. */
  contextTokens?: number;
}

type StandIns = {
  slack: Awaited<ReturnType<typeof startSlack>>;
  discord: Awaited<ReturnType<typeof startDiscord>>;
};

const redisOfFile = oncePerFile(startRedis);

export const until = <Value>(check: () => Value | Promise<Value>) =>
  vi.waitFor(check, { timeout: 20_000, interval: 25 });

/** The whole product in this process, on the real SDKs, between a platform's stand-in and a model's. */
export async function stage<Platform extends keyof StandIns = "slack">(options: SceneOptions<Platform> = {}) {
  const { platform = "slack", store = "sqlite", contextTokens } = options;
  const chat = (platform === "slack" ? await startSlack() : await startDiscord()) as StandIns[Platform];
  const ai = await startOpenAI({ contextTokens });
  const folder = await mkdtemp(join(tmpdir(), "errand-scene-"));
  const redis = options.redis ?? (store === "redis" ? await redisOfFile() : undefined);
  const prefix = randomUUID();

  const alice = chat.addPerson("Alice", { timeZone: "Asia/Tokyo" });
  const bob = chat.addPerson("Bob");
  const carol = chat.addPerson("Carol");
  const leads = chat.setGroup("leads", [bob, carol]);
  const cast = { alice, bob, carol, leads, support: chat.addChannel("support"), ops: chat.addChannel("ops") };
  const logs: Record<string, unknown>[] = [];
  const bots = new Set<RunningBot>();

  async function addReplica(changes: Deployment = {}) {
    const {
      yaml = "",
      tools = [],
      toolSource,
      model = "chat",
      files,
      env,
      reloads,
      wrapBackend = (same) => same,
    } = { ...options, ...changes };
    for (const [path, content] of Object.entries({
      ...files,
      "errand.yaml": typeof yaml === "string" ? yaml : yaml(cast),
    })) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), content);
    }
    const configured = await readBotFolder(
      folder,
      {
        PATH: process.env.PATH,
        ...chat.env,
        ...(model && { ...ai.env, OPENAI_API: model }),
        ...env,
      },
      { tools },
    );
    const log = createLog({
      level: configured.environment.logLevel,
      secrets: configured.environment.secrets,
      destination: { write: (line) => logs.push(JSON.parse(line)) },
    });
    const backend = redis
      ? await openRedis({ url: redis.url, prefix, log })
      : await openSqlite({ directory: folder, log });
    const bot = await startBot({
      ...configured,
      reloads,
      toolSource,
      log,
      backend: wrapBackend(backend),
    });
    bots.add(bot);
    await bot.indexed();
    return { bot, backend };
  }

  async function stop() {
    await Promise.all([...bots].map((bot) => bot.stop()));
    bots.clear();
    await until(() => expect(chat.connections()).toBe(0));
  }

  const find = (spot: Spot, test: (message: Seen) => boolean, wanted: unknown) =>
    until(() => {
      const found = chat.messages(spot).findLast((message) => !message.streaming && test(message));
      if (!found) throw new Error(`No ${wanted} among ${JSON.stringify(chat.messages(spot), null, 1)}`);
      return found;
    });

  onTestFinished(async () => {
    await stop();
    await Promise.all([chat.close(), ai.close(), rm(folder, { recursive: true, force: true })]);
    expect([...chat.violations, ...ai.violations]).toEqual([]);
    expect(logs.filter(({ msg }) => msg === "transition failed")).toEqual([]);
  });

  let { backend } = await addReplica();
  return {
    ...cast,
    chat,
    ai,
    logs,
    folder,
    addReplica,
    stop,
    store: () => backend.store,
    async restart(changes?: Deployment) {
      await stop();
      ({ backend } = await addReplica(changes));
    },
    /** The model gives these answers in turn. Being asked once more is a violation. */
    script(...answers: (Answer | ((asked: Asked) => Answer | Promise<Answer>))[]) {
      ai.respond = (asked) => {
        const answer = answers.shift();
        if (answer === undefined) throw new Error(`Not scripted: ${lastText(asked)}`);
        return typeof answer === "function" ? answer(asked) : answer;
      };
    },
    texts: (spot: Spot) => chat.messages(spot).map(({ text }) => text),
    /** Waits for a finished message that holds this text. */
    see: (spot: Spot, text: string | RegExp) => find(spot, (message) => matches(message.text, text), text),
    /** Waits for a card with this live button. */
    card: (spot: Spot, button = "Approve", text = "") =>
      find(
        spot,
        (message) => message.buttons.includes(button) && message.text.includes(text),
        `${button} button`,
      ),
    whispered: (person: string, text: string | RegExp) =>
      until(() => expect(chat.whispers(person).join("\n")).toMatch(text)),
    /** Waits until all that was said there so far has been taken in, and gives what `status` then says. */
    async status(person: string, spot: Spot) {
      const reports = () => chat.messages(spot).filter(({ text }) => text.includes("Store:"));
      const before = reports().length;
      await chat.say(person, spot, "status", { mention: true });
      await until(() => expect(reports().length).toBeGreaterThan(before));
      return reports().at(-1)?.text ?? "";
    },
  };
}

const matches = (text: string, wanted: string | RegExp) =>
  typeof wanted === "string" ? text.includes(wanted) : wanted.test(text);

export const lastText = (asked: Asked) => asked.messages.at(-1)?.text ?? "";
export const allText = (asked: Asked | undefined) => asked?.messages.map(({ text }) => text).join("\n") ?? "";
export const toolResults = (asked: Asked | undefined) =>
  asked?.messages.filter(({ role }) => role === "tool").map(({ text }) => text) ?? [];
export const call = (name: string, args: object | string = {}) => ({ calls: [{ name, args }] });
export const calls = (...all: [name: string, args: object][]) => ({
  calls: all.map(([name, args]) => ({ name, args })),
});
