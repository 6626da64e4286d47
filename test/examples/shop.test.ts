import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterEach, beforeEach, expect, test } from "vitest";
import { tourFor } from "../../src/cli/tour.js";
import { loadSettings } from "../../src/config/settings.js";
import { ToolError } from "../../src/index.js";
import { startChat } from "../../src/testing/index.js";
import { loadTools } from "../../src/tools/load.js";

const shop = fileURLToPath(new URL("../../examples/shop", import.meta.url));
const home = process.cwd();
const slot = { date: "2030-01-15", start: "09:30", end: "10:30" };
let folder = "";
let tools = [];

function run(name, args, callId = randomUUID()) {
  const tool = tools.find((candidate) => candidate.name === name);
  return tool.execute(tool.schema.parse(args), { callId, requester: { id: "U1", name: "Ann" } });
}

function expectRefusal(name, args, message) {
  expect(() => run(name, args)).toThrow(ToolError);
  expect(() => run(name, args)).toThrow(message);
}

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "errand-shop-"));
  process.chdir(folder);
  tools = await loadTools(shop);
});

afterEach(() => {
  process.chdir(home);
  rmSync(folder, { recursive: true });
});

test("the settings load, and the README shows every tool", () => {
  expect(loadSettings(shop).tools.get("refund").rateLimit).toEqual({ count: 10, windowMs: 60_000 });
  const shown = [...readFileSync(join(shop, "README.md"), "utf8").matchAll(/`run (\w+)/g)].map(
    ([, name]) => name,
  );
  expect(tools.map((tool) => tool.name).sort()).toEqual([...new Set(shown)].sort());
});

test("the tour passes the total, corrects that, and ends with an undo", async ({ onTestFinished }) => {
  const chat = await startChat({ folder: shop });
  onTestFinished(() => chat.close());
  const newcomer = chat.person("Ann");
  const tour = tourFor(tools);
  const take = async (step) => {
    await newcomer.say(tour[step - 1].command);
    return chat.cards.map(({ text }) => text);
  };

  expect(await take(2)).toEqual([expect.stringMatching(/Refund \$30\.00 of order 4521.*Ada Lindgren/s)]);
  expect(await take(4)).toEqual([]);
  expect(await take(6)).toEqual([expect.stringContaining("150 with this one")]);
  expect(await take(7)).toEqual([expect.stringContaining("Refund $60.00")]);
  await take(4);
  await newcomer.press("Undo", { card: chat.messages.findLast(({ buttons }) => buttons.includes("Undo")) });
  await take(4);
  expect((await chat.calls()).at(-1)).toMatchObject({ tool: "cancel_refund", outcome: "ok" });
});

test("the database is made on first use", () => {
  expect(existsSync("data")).toBe(false);
  expect(run("order_status", { order: 4521 })).toMatch(
    /^Order 4521: delivered\n.*\nTotal \$80\.00, refunded \$0\.00$/,
  );
  expect(existsSync("data/shop.db")).toBe(true);
  expectRefusal("order_status", { order: 1 }, "There is no order 1.");
});

test("refunds add up to the cent and stop at the total", () => {
  expect(run("refund", { order: 4521, amount: 19.99, reason: "Chipped" })).toContain("$60.01 left");
  expectRefusal("refund", { order: 4521, amount: 60.02 }, "has $60.01 left");
  expect(run("refund", { order: 4521, amount: 60.01 })).toContain("$0.00 left");
  expect(run("order_status", { order: 4521 })).toMatch(
    /refunded \$80\.00\nRefund of \$19\.99 on \S+ by Ann: Chipped\n/,
  );
  expectRefusal("refund", { order: 4520, amount: 1 }, "cancelled");
});

test("cancelling takes back one refund of that amount, once for each call", () => {
  for (const amount of [19.99, 19.99, 5]) run("refund", { order: 4521, amount });
  const cancel = () => run("cancel_refund", { order: 4521, amount: 19.99 }, "a");
  expect([cancel(), cancel()]).toEqual(Array(2).fill(expect.stringContaining("has $55.01 left")));
  expect(run("order_status", { order: 4521 })).toContain("refunded $24.99");
  expectRefusal("cancel_refund", { order: 4519, amount: 5 }, "Order 4519 has no refund of $5.00.");
});

test.each([
  ["refund", { order: 4521, amount: 0 }],
  ["refund", { order: 4521, amount: 1.005 }],
  ["create_ticket", { title: "a\0b" }],
  ["find_room", { ...slot, date: "2030-02-30" }],
  ["book_room", { ...slot, room: "Oak", end: "09:30" }],
  ["book_room", { ...slot, room: "Oak", start: "9am" }],
])("%s does not take %j", (name, args) => {
  expect(tools.find((tool) => tool.name === name).schema.safeParse(args).success).toBe(false);
});

test("a write that is repeated after a restart does nothing more", async () => {
  const writeAll = () => [
    run("refund", { order: 4521, amount: 30 }, "a"),
    run("create_ticket", { title: "New lid", order: 4521 }, "b"),
    run("book_room", { ...slot, room: "Oak" }, "c"),
  ];
  const first = writeAll();
  tools = await loadTools(shop);
  expect(writeAll()).toEqual(first);
  expect(run("order_status", { order: 4521 })).toMatch(/refunded \$30\.00\nRefund .*\nTicket 1: New lid$/);
});

test("a ticket needs no order, but not an unknown one", () => {
  expectRefusal("create_ticket", { title: "Lost", order: 9 }, "There is no order 9.");
  expect(run("create_ticket", { title: "Site's down", priority: "high" })).toBe(
    "Opened ticket 1, high priority: Site's down",
  );
});

test("the sales report follows the period and the refunds", () => {
  run("refund", { order: 4521, amount: 30 });
  expect(run("sales_report", {})).toEqual({
    period: "the last 30 days",
    products: [
      { product: "Electric kettle", orders: 2, sold: 258, refunded: 0, net: 258 },
      { product: "Cast-iron teapot", orders: 1, sold: 80, refunded: 30, net: 50 },
      { product: "Sencha sampler", orders: 2, sold: 49, refunded: 0, net: 49 },
    ],
    total: { orders: 5, sold: 387, refunded: 30, net: 357 },
  });
  expect(run("sales_report", { days: 90 }).total).toMatchObject({ orders: 9, sold: 700.5 });
  const month = new Date(new Date().setUTCDate(0)).toISOString().slice(0, 7);
  expect(run("sales_report", { month }).products).toHaveLength(3);
  expect(run("sales_report", { month: "2001-01" }).products).toEqual([]);
});

test("rooms are found by size and time", () => {
  expect(run("find_room", { ...slot, people: 6 }).split("\n")).toEqual([
    "Rooms on 2030-01-15 from 09:30 to 10:30",
    "Cedar (8 seats): taken from 09:00 to 10:00 by the daily stand-up",
    "Oak (16 seats): free",
  ]);
  expect(run("find_room", { ...slot, people: 17 })).toBe("No room seats 17 people.");
});

test("a booking may touch another but not overlap it", () => {
  expect(run("book_room", { ...slot, room: "oak" })).toBe(
    "Booked Oak on 2030-01-15 from 09:30 to 10:30 for Ann.",
  );
  expectRefusal("book_room", { ...slot, room: "Oak", start: "08:00", end: "12:00" }, "09:30 to 10:30 by Ann");
  expectRefusal("book_room", { ...slot, room: "Cedar" }, "the daily stand-up");
  expectRefusal("book_room", { ...slot, room: "Elm" }, "The rooms are Birch, Cedar, Oak.");
  expect(run("book_room", { ...slot, room: "Oak", start: "10:30", end: "11:00" })).toContain("Booked");
  expect(run("book_room", { ...slot, room: "Oak", date: "2030-01-16" })).toContain("Booked");
});

test("only a booking that exists is confirmed, and once for each call", () => {
  const confirmation = { to: "ada@example.com", room: "oak", date: slot.date, start: slot.start };
  expectRefusal("send_confirmation", confirmation, "Book it first.");
  run("book_room", { ...slot, room: "Oak" });
  const first =
    "Queued confirmation 1 to ada@example.com: Oak is booked for Ann on 2030-01-15 from 09:30 to 10:30.";
  expect([run("send_confirmation", confirmation, "a"), run("send_confirmation", confirmation, "a")]).toEqual([
    first,
    first,
  ]);
  expect(run("send_confirmation", confirmation)).toContain("confirmation 2");
});
