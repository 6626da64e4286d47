// A user's program. scripts/check-package.js compiles and runs it against the installed package.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { type Adapter, createBot, defineTool, z } from "errand";
import { scriptedModel, startChat } from "errand/testing";

const paid: number[] = [];
const pay = defineTool({
  name: "pay",
  description: "Pay an invoice.",
  effect: "write",
  schema: z.object({ amount: z.number() }),
  execute({ amount }) {
    // @ts-expect-error The type of an argument comes from the schema.
    amount satisfies string;
    paid.push(amount);
  },
});

// Documents are read in threads, whose files no import reaches.
mkdirSync("knowledge", { recursive: true });
writeFileSync("knowledge/tea.md", "Steep sencha for one minute.");
const chat = await startChat({
  folder: ".",
  tools: [pay],
  model: scriptedModel({ tool: "pay", args: { amount: 5 } }, "Paid."),
});
const alice = chat.person("Alice");
await alice.say("Pay it");
assert.equal(paid.length, 0);
await alice.press("Approve");
assert.deepEqual(paid, [5]);
await alice.say("run search_knowledge query=sencha");
assert.match(chat.messages.at(-1)?.text ?? "", /one minute/);
await chat.close();

const posts = new EventEmitter();
const adapter: Adapter<string> = {
  platform: "pager",
  async start(intake) {
    const address = { platform: "pager", channel: "bob" };
    await intake.accept({
      type: "message",
      key: "1",
      at: Date.now(),
      person: { id: "bob", name: "Bob" },
      address,
      place: { ...address, workspace: "", direct: true },
      text: "Hello",
      addressed: true,
      mentions: [],
      hasEarlier: false,
    });
  },
  stop: async () => {},
  isReady: () => true,
  describe: async (message) => message,
  readThread: async () => [],
  groupsOf: async () => [],
  render: ({ markdown }) => [markdown],
  async post({ key, part }) {
    posts.emit("post", part);
    return key;
  },
  edit: async () => {},
  remove: async () => {},
  find: async () => undefined,
  preview: async () => undefined,
  whisper: async () => {},
  showWorking: async () => {},
};
const bot = createBot({
  adapters: [adapter],
  model: scriptedModel("Hello, Bob."),
  env: { LOG_LEVEL: "warn" },
});
const [posted] = await Promise.all([once(posts, "post"), bot.start()]);
assert.deepEqual(posted, ["Hello, Bob."]);
await bot.stop();
