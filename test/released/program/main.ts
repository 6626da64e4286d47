// A user's program, written for 0.1.0. It must compile and run unchanged on every later version.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Bot,
  createBot,
  defineTool,
  type Log,
  type Person,
  type Place,
  type PlatformEvent,
  z,
} from "errand";
import { MemoryBackend } from "./backend.js";
import "./exports.js";
import { Clerk } from "./model.js";
import { Pager, summaryOf } from "./pager.js";

const alice: Person = { id: "pager:alice", name: "Alice" };
const bob: Person = { id: "pager:bob", name: "Bob" };
const address = { platform: "pager", channel: "pager:support", thread: "1" };
const place: Place = { ...address, workspace: "", channelName: "support", direct: false };

const refunds: string[] = [];
const refund = defineTool({
  name: "refund",
  description: "Refund the order.",
  effect: "write",
  schema: z.object({ reason: z.string() }),
  execute({ reason }, { requester }) {
    refunds.push(`${requester.name}: ${reason}`);
    return "Refunded.";
  },
});

const errors: unknown[] = [];
const log: Log = { debug() {}, info() {}, warn() {}, error: (...entry) => errors.push(entry) };
const pager = new Pager({ S012LEADS: [bob.id] });
const backend = new MemoryBackend();
const model = new Clerk();
const bot: Bot = createBot({
  env: {},
  settings: { tools: { refund: { approval: { approvers: ["S012LEADS"] } } } },
  tools: [refund],
  adapters: [pager],
  backend,
  model,
  log,
});

async function send(event: PlatformEvent): Promise<void> {
  assert.ok(await pager.intake.accept(event), summaryOf(event));
  const deadline = Date.now() + 30_000;
  while ((await pager.intake.inspect(place)).busy) {
    assert.ok(Date.now() < deadline, `Still busy after ${summaryOf(event)}`);
    await sleep(5);
  }
}

const from = (person: Person) => ({ key: randomUUID(), at: Date.now(), person, address });
const press = (person: Person, label: string, fillIn: (field: string) => string = assert.fail) =>
  send({ ...from(person), type: "click", ...pager.click(label, fillIn) });
const lastPage = () => [...pager.pages.values()].at(-1);

await bot.start();
await send({
  ...from(alice),
  type: "message",
  place,
  text: "Refund this order",
  addressed: true,
  mentions: [],
  hasEarlier: false,
  attachments: [{ name: "order.txt", mimeType: "text/plain", bytes: 10, source: { text: "One teapot" } }],
});
assert.match(JSON.stringify(model.requests.at(-1)?.messages), /One teapot/);
assert.deepEqual(Object.keys(lastPage()?.buttons ?? {}), ["Late", "Lost", "Other…"]);

await press(alice, "Other…", () => "A chipped lid");
assert.deepEqual(lastPage()?.pings, ["S012LEADS"]);
assert.equal((await pager.intake.inspect(place)).cards.length, 1);
assert.equal(await backend.store.countWaitingCards(), 1);

await press(alice, "Approve");
assert.deepEqual([refunds, pager.whispers], [[], [alice.id]]);

await press(bob, "Approve");
assert.deepEqual(refunds, ["Alice: chipped lid"]);
assert.match(lastPage()?.text ?? "", /Refunded\./);
assert.deepEqual(
  [...pager.pages.values()].flatMap(({ buttons }) => Object.keys(buttons)),
  [],
);
assert.match(JSON.stringify(model.requests.at(-1)?.messages), /"replay":\{"thought":"refund"\}/);
assert.equal(await backend.store.countWaitingCards(), 0);

await bot.stop();
assert.ok(backend.isClosed);
assert.deepEqual(errors, []);
console.log("The refund was made.");
