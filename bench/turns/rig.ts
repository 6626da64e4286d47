import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { type Asked, startOpenAI } from "../../test/support/openai/index.js";
import { startRedis } from "../../test/support/redis.js";
import { startSlack } from "../../test/support/slack/index.js";
import { type BotName, type BotOptions, BotProcess } from "./bot-process.js";
import { startMcpServer } from "./mcp-server.js";
import { startRelay } from "./relay.js";
import { type Script, Turn } from "./turn.js";

const PATIENCE_MS = 120_000;
/** Long enough for a late second post or a repeated tool call to show. */
const SETTLE_MS = 300;
const SUMMARY = "People asked where their orders were, and each was given its tracking code. ".repeat(10);

/** A person and where they write. The first turn there opens the thread, and later ones continue it. */
export interface Seat {
  person: string;
  channel: string;
  thread?: string;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** One bot with its own Slack, model, MCP server and Redis, all on loopback. */
export async function startRig(
  name: BotName,
  options: BotOptions & { enforceRates?: boolean; relayed?: boolean } = {},
) {
  const turns = new Map<string, Turn>();
  /** By channel. */
  const watchers = new Map<string, () => void>();
  const [slack, model, mcp, redisServer, folder] = await Promise.all([
    startSlack({ enforceRates: options.enforceRates }),
    startOpenAI(),
    startMcpServer(callTool),
    startRedis(),
    mkdtemp(join(tmpdir(), "errand-bench-")),
  ]);
  const redis = new Redis(redisServer.url);
  const relay = options.relayed ? await startRelay(redisServer.url) : undefined;
  const env = { ...slack.env, ...model.env, MCP_URL: mcp.url, REDIS_URL: (relay ?? redisServer).url };
  let bot = new BotProcess(name, folder, env, options);
  const failure = (what: string) => new Error(`${name}: ${what}\nIts log is ${join(folder, "bot.log")}`);
  let seats = 0;
  let isGone = false;
  const watchExit = (watched: BotProcess) =>
    void watched.exited.then(() => {
      isGone = watched === bot;
      for (const watch of watchers.values()) watch();
    });
  watchExit(bot);

  async function connected(count: number) {
    for (const deadline = Date.now() + PATIENCE_MS; slack.connections() < count; await sleep(50)) {
      if (isGone || Date.now() > deadline) throw failure("it did not start");
    }
  }

  slack.api.onWrite = (channel) => watchers.get(channel)?.();
  model.respond = (asked) => {
    model.requests.length = 0;
    if (asked.tools.length === 0) return SUMMARY;
    rig.onRequest?.(asked);
    const question = asked.messages.findLast(({ role }) => role === "user");
    return turns.get(question?.text.match(/order-\w{8}/)?.[0] ?? "")?.respond(asked) ?? "Which order?";
  };

  function callTool(_tool: string, order: string) {
    const turn = turns.get(order);
    if (turn) turn.toolCalls++;
    return turn?.code ?? "No such order.";
  }

  function seat(): Seat {
    seats++;
    return { person: slack.addPerson(`person-${seats}`), channel: slack.addChannel(`channel-${seats}`) };
  }

  /** Resolves when Slack shows the right final message. */
  async function ask(script: Script = {}, where = seat()): Promise<Turn> {
    const { person, channel, thread } = where;
    const turn = new Turn(script);
    turns.set(turn.order, turn);
    turn.earlier = thread ? slack.messages(where).length : 0;
    turn.at.asked = performance.now();
    if (thread) await slack.say(person, { channel, thread }, turn.question, { mention: true });
    else where.thread = (await slack.mention(person, channel, turn.question)).thread;
    turn.spot = { channel, thread: where.thread };
    await ending(turn);
    return turn;
  }

  async function ending(turn: Turn) {
    const shown = () => slack.messages(turn.spot).slice(turn.earlier);
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve, reject) => {
      const giveUp = () =>
        reject(failure(`no right answer for ${turn.order}. Slack shows ${JSON.stringify(shown())}`));
      timer = setTimeout(giveUp, PATIENCE_MS);
      watchers.set(turn.spot.channel, () => {
        if (isGone) return giveUp();
        const now = performance.now();
        const last = shown().at(-1);
        if (!last?.text) return;
        if (!turn.at.firstText) turn.streamed = last.streaming;
        turn.at.firstText ||= now;
        if (!turn.isEndedBy(last)) return;
        turn.at.done = now;
        resolve();
      });
    });
    clearTimeout(timer);
    watchers.delete(turn.spot.channel);
  }

  /** Asks `count` times from new seats, with `inFlight` turns open at once. */
  async function askMany(count: number, inFlight: number, script?: Script): Promise<Turn[]> {
    const done: Turn[] = [];
    let left = count;
    const lane = async () => {
      while (left-- > 0) done.push(await ask(script));
    };
    await Promise.all(Array.from({ length: inFlight }, lane));
    return done;
  }

  /** Throws unless every turn so far has exactly one answer, and called its tool as often as it should. */
  async function verify() {
    await sleep(SETTLE_MS);
    const [violation] = [...slack.violations, ...model.violations];
    if (violation) throw failure(`a stand-in refused a request: ${violation}`);
    for (const turn of turns.values()) {
      const answers = slack.messages(turn.spot).filter(({ text }) => text.includes(turn.order));
      if (answers.length !== 1 || !turn.isEndedBy(answers[0])) {
        throw failure(`${turn.order} ended as ${JSON.stringify(answers)}`);
      }
      if (turn.toolCalls !== (turn.tool === "track" ? 1 : 0)) {
        throw failure(`${turn.order} made ${turn.toolCalls} tool calls`);
      }
    }
  }

  const rig = {
    name,
    slack,
    redis,
    redisUrl: redisServer.url,
    /** Told of each request to the model, summaries apart. */
    onRequest: undefined as ((asked: Asked) => void) | undefined,
    seat,
    ask,
    askMany,
    relay,
    usage: () => bot.usage(),
    libraries: () => bot.libraries(),
    log: () => readFile(join(folder, "bot.log"), "utf8"),
    /** Starts a second replica, and gives the first. */
    async addReplica() {
      const first = bot;
      bot = new BotProcess(name, folder, env, options);
      watchExit(bot);
      await connected(2);
      return first;
    },
    /** Waits for what follows an answer, such as its last commit. */
    settle: () => sleep(SETTLE_MS),
    /** Verifies every turn, then ends everything. */
    async close() {
      await verify();
      await bot.stop();
      redis.disconnect();
      relay?.close();
      await Promise.all([slack.close(), model.close(), mcp.close(), redisServer.close()]);
      await rm(folder, { recursive: true, force: true });
    },
  };

  await connected(1);
  await ask({ tool: options.withoutTools ? "none" : "track" });
  await rig.settle();
  return rig;
}
