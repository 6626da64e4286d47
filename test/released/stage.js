// One bot and its surroundings, the same for the release that writes a fixture and the build that reads it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const ALICE = { id: "U01ALICE", name: "Alice" };
export const BOB = { id: "U02BOB", name: "Bob" };
export const CAROL = { id: "U03CAROL", name: "Carol" };
export const SKILL = "Ask for a photo of the damage before any return.";

const LEADS = "S012LEADS";
const TOKEN = "a-token-for-the-fixture-only";
const SETTINGS = {
  timeZone: "UTC",
  admins: [CAROL.id],
  http: { api: true },
  budgets: { messagesPerMinute: 1000 },
  tools: {
    refund: { approval: { approvers: [LEADS], quorum: 2, allowSelf: false } },
    crm__customer: { effect: "read" },
  },
};

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function writeBotFolder(folder, crmUrl) {
  writeFiles(folder, {
    "mcp.json": JSON.stringify({ mcpServers: { crm: { url: crmUrl } } }),
    "skills/returns/SKILL.md": `---\nname: returns\ndescription: How to handle a return.\n---\n${SKILL}\n`,
  });
}

export async function until(what, condition) {
  const deadline = performance.now() + 30_000;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Timed out waiting until ${what}.`);
    await sleep(5);
  }
}

/** `errand` is a build's public module. `messages` are those that the platform already shows, by id. */
export async function startStage(errand, { folder, redisUrl, messages = {}, settings = {} }) {
  const port = await freePort();
  let intake;
  const stage = {
    messages,
    /** The model's next replies: a text or `{ tool, args }`. With none left it says "Done." */
    replies: [],
    requests: [],
    /** Each run of a tool. */
    runs: [],
    /** What was logged as an error. */
    errors: [],
    /** While set, a tool's write ends with no known outcome. */
    losesResults: false,
    /** While set, the platform puts every post off for a minute. */
    isRateLimited: false,
    refusedPosts: 0,
    /** Runs as the bot stops, when events are still stored but no longer handled. */
    whileStopping: async () => {},

    shown: (channel) => Object.values(messages).filter((message) => message.channel === channel),
    send: (person, channel, text, { thread = "1", ...rest } = {}) =>
      intake.accept({
        ...eventOf(person, channel, thread),
        type: "message",
        place: placeOf(channel, thread),
        text,
        addressed: true,
        mentions: [],
        hasEarlier: false,
        ...rest,
      }),
    async say(person, channel, text, options) {
      await stage.send(person, channel, text, options);
      await stage.quiet(channel, options?.thread);
    },
    /** Presses a button of the channel's latest card. */
    async press(person, channel, label, text) {
      const { choices, controls } = stage.shown(channel).findLast((message) => message.controls);
      const control = [...choices, ...controls].find((each) => each.label === label);
      if (!control) throw new Error(`The card in ${channel} has no "${label}" button.`);
      await intake.accept({ ...eventOf(person, channel, "1"), type: "click", controlId: control.id, text });
      await stage.quiet(channel);
    },
    quiet: (channel, thread = "1") =>
      until(`${channel} is quiet`, async () => !(await intake.inspect(placeOf(channel, thread))).busy),
    async api(path, body) {
      const response = await fetch(`http://127.0.0.1:${port}/api/${path}`, {
        headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
        ...(body && { method: "POST", body: JSON.stringify(body) }),
      });
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response.json();
    },
    stop: () => bot.stop(),
  };

  const show = (id, { channel }, content) => {
    messages[id] = { channel, ...content };
    return id;
  };
  const adapter = {
    platform: "chat",
    async start(given) {
      intake = given;
    },
    stop: () => stage.whileStopping(),
    isReady: () => true,
    describe: async (message) => message,
    readThread: async () => [],
    groupsOf: async ({ id }, candidates) => candidates.filter((group) => group === LEADS && id !== ALICE.id),
    render: (content) => [content],
    async post({ to, key, part }) {
      if (stage.isRateLimited) {
        stage.refusedPosts++;
        throw new errand.DeliveryError("rate_limited", "Slow down.", 60_000);
      }
      // Not the key, so that an edit needs the stored id, and a repeated post shows twice.
      return show(`${Object.keys(messages).length}:${key}`, to, part);
    },
    edit: async ({ to, part }, id) => void show(id, to, part),
    remove: async (_to, id) => void delete messages[id],
    find: async (_to, key) => Object.keys(messages).find((id) => id.endsWith(`:${key}`)),
    preview: async () => undefined,
    whisper: async (to, onlyFor, markdown, key) => void show(key, to, { kind: "notice", markdown, onlyFor }),
    showWorking: async () => {},
    workspace: {
      readHistory: async () => [],
      destination: () => Promise.reject(new errand.RefusedError("There is nowhere else to post.")),
      threadUnder: async () => undefined,
      download: async ({ source }) => Buffer.from(source.text),
    },
  };

  const model = {
    name: "scripted",
    async complete(request) {
      // Only a request for a summary offers no tools.
      const isSummary = request.tools.length === 0;
      if (!isSummary) stage.requests.push(request);
      const reply = isSummary ? "Alice chose the venue Kew Gardens." : (stage.replies.shift() ?? "Done.");
      const [text, wanted] = typeof reply === "string" ? [reply, []] : ["", [reply]];
      const calls = wanted.map(({ tool, args }) => ({
        id: `call_${randomUUID().slice(0, 8)}`,
        name: tool,
        arguments: JSON.stringify(args),
      }));
      return { message: { role: "assistant", text, calls }, truncated: false, tokens: 100 };
    },
  };

  const tools = Object.entries({ check: "read", pay: "write", refund: "write", ship: "write" }).map(
    ([name, effect]) =>
      errand.defineTool({
        name,
        description: `${name} an order`,
        effect,
        schema: errand.z.object({ order: errand.z.number() }),
        execute({ order }, { callId, requester }) {
          stage.runs.push({ tool: name, order, callId, requester: requester.id });
          if (stage.losesResults) throw new Error("The connection was lost.");
          return `${name} ${order}: ok`;
        },
      }),
  );

  const bot = errand.createBot({
    folder,
    env: { PORT: String(port), ERRAND_API_TOKEN: TOKEN, REDIS_URL: redisUrl },
    settings: { ...SETTINGS, ...settings },
    tools,
    adapters: [adapter],
    model,
    log: { debug() {}, info() {}, warn() {}, error: (...entry) => stage.errors.push(entry) },
  });
  await bot.start();
  return stage;
}

const placeOf = (channel, thread) => ({
  platform: "chat",
  workspace: "shop",
  channel,
  channelName: channel,
  thread,
  direct: false,
});

const eventOf = (person, channel, thread) => ({
  key: randomUUID().slice(0, 8),
  at: Date.now(),
  person,
  address: { platform: "chat", channel, thread },
});

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
