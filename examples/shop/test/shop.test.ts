import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type ChatOptions, scriptedModel, startChat } from "errand/testing";
import { expect, onTestFinished, test } from "vitest";

// Each chat loads the tools anew, so each gets a fresh shop.
process.env.SHOP_DATABASE = ":memory:";

const folder = fileURLToPath(new URL("..", import.meta.url));

async function openShop(options: ChatOptions) {
  const chat = await startChat({ folder, ...options });
  onTestFinished(() => chat.close());
  return { chat, alice: chat.person("Alice"), bob: chat.person("Bob") };
}

function bookAndConfirm(room: string) {
  const booking = { room, date: "2030-01-15", start: "09:30" };
  const steps = [
    { id: "book", purpose: "Book", tool: "book_room", args: { ...booking, end: "10:30" } },
    {
      id: "confirm",
      purpose: "Confirm",
      tool: "send_confirmation",
      args: { ...booking, to: "ada@example.com" },
      dependsOn: ["book"],
    },
  ];
  return { tool: "plan", args: { title: "Meeting", steps } };
}

test("a refund waits for the person who asked for it", async () => {
  const model = scriptedModel({ tool: "refund", args: { order: 4521, amount: 30 } }, "Refunded.");
  const { chat, alice, bob } = await openShop({ model });

  await alice.say("Refund $30 of order 4521");
  expect(chat.cards[0]?.text).toMatch(/Refund \$30\.00 of order 4521.*Cast-iron teapot for Ada Lindgren/s);
  await bob.press("Approve");
  expect(await chat.calls()).toEqual([]);

  await alice.press("Approve");
  expect(chat.messages.at(-1)?.text).toBe("Refunded.");
  await bob.say("run order_status order=4521");
  expect(chat.messages.at(-1)?.text).toContain("refunded $30.00");
});

test("a corrected refund replaces its card, and Undo takes it back", async () => {
  const { chat, alice } = await openShop({});

  await alice.say("run refund order=4521 amount=30");
  await alice.say("run refund order=4521 amount=25");
  expect(chat.cards).toMatchObject([{ text: expect.stringContaining("Refund $25.00") }]);
  await alice.press("Approve");
  await alice.press("Undo");
  await alice.press("Approve");

  expect((await chat.calls()).filter(({ outcome }) => outcome === "ok")).toMatchObject([
    { tool: "refund", args: { amount: 25 } },
    { tool: "cancel_refund", args: { amount: 25 } },
  ]);
  await alice.say("run order_status order=4521");
  expect(chat.messages.at(-1)?.text).toContain("refunded $0.00");
});

test("past $100 in a day, someone else must approve", async () => {
  const { chat, alice, bob } = await openShop({});

  await alice.say("run refund order=4521 amount=30");
  await alice.press("Approve");
  await alice.say("run refund order=4519 amount=90");
  await alice.press("Approve");
  expect(await chat.calls()).toHaveLength(1);

  await bob.press("Approve");
  expect((await chat.calls()).at(-1)).toMatchObject({ args: { amount: 90 }, outcome: "ok" });
});

test("a plan books a room and sends the confirmation", async () => {
  const model = scriptedModel(bookAndConfirm("Oak"), "Oak is yours.");
  const { chat, alice } = await openShop({ model });

  await alice.say("Book a room and send the confirmation");
  await alice.press("Approve");
  expect(chat.cards).toMatchObject([{ text: expect.stringContaining("ada@example.com") }]);
  await alice.press("Approve");

  expect(chat.messages.find(({ kind }) => kind === "plan")?.text).toContain("Book: done\nConfirm: done");
  expect(model.requests.at(-1)?.messages.at(-1)?.text).toContain("Oak is booked for Alice on 2030-01-15");
});

test("when the first room is taken, only the second is confirmed", async () => {
  const model = scriptedModel(bookAndConfirm("Cedar"), bookAndConfirm("Oak"), "Oak is yours.");
  const { chat, alice } = await openShop({ model });

  await alice.say("Book a room and send the confirmation");
  await alice.press("Approve");
  expect(model.requests.at(-1)?.messages.at(-1)?.text).toContain("Cedar is taken");
  await alice.press("Approve");
  await alice.press("Approve");

  expect((await chat.calls()).filter(({ tool }) => tool !== "plan")).toMatchObject([
    { tool: "book_room", args: { room: "Cedar" }, outcome: "failed" },
    { tool: "book_room", args: { room: "Oak" }, outcome: "ok" },
    { tool: "send_confirmation", args: { room: "Oak" }, outcome: "ok" },
  ]);
  expect(chat.cards).toEqual([]);
});

test("a model with a context of 8,000 tokens is offered every tool of the shop", async () => {
  const model = scriptedModel("Hello.");
  const settings = `${readFileSync(`${folder}/errand.yaml`, "utf8")}\nmodel: {contextTokens: 8000}`;
  const { alice } = await openShop({ model, settings });

  await alice.say("Hello");
  expect(model.requests[0]?.tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining([
      "order_status",
      "refund",
      "cancel_refund",
      "create_ticket",
      "sales_report",
      "find_room",
      "book_room",
      "send_confirmation",
    ]),
  );
});
