import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createLog } from "../../src/config/log.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { scriptedModel } from "../../src/testing/index.js";
import { startPager } from "../support/pager.js";
import { until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

function openStore() {
  const directory = mkdtempSync(join(tmpdir(), "errand-store-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return async () => openSqlite({ directory, log: createLog({ level: "silent", secrets: [] }) });
}

describe("while a bystander's look-up hangs", () => {
  async function startWithSlowBob(options = {}) {
    const [lookup, refund] = [lookupTool({ execute: () => gate().opened }), refundTool()];
    const pager = await startPager({ tools: [lookup, refund], ...options });
    const [asked, answered] = [gate(), gate()];
    pager.room.describe = async (message) => {
      if (message.person.name === "Bob") await Promise.all([asked.open(), answered.opened]);
      return message;
    };
    const bobSays = (text: string) => Promise.all([pager.say("Bob", text), asked.opened]);
    return { ...pager, lookup, refund, bobSays, answerForBob: answered.open };
  }

  it("a stop takes effect, and other messages keep their order", async () => {
    const pager = await startWithSlowBob();
    await pager.say("Alice", "run lookup order=1");
    await until(() => expect(pager.lookup.runs).toHaveLength(1));
    await pager.bobSays("memory");
    await pager.say("Carol", "schedules");
    await pager.say("Alice", "stop");
    await pager.see("Stopped.");
    expect(pager.texts()).not.toContain("scheduled");

    pager.answerForBob();
    await pager.see("Nothing is scheduled");
    expect(pager.texts()).toMatch(/^Stopped\.\nNo facts.*\nNothing is scheduled here\.$/);
  });

  it("a click counts, but no write starts, since that message may be a stop", async () => {
    const pager = await startWithSlowBob({ settings: { admins: ["pager:Bob"] } });
    await pager.say("Alice", "run refund order=1");
    await pager.see("Refund an order.");
    await pager.bobSays("stop");
    await pager.press("Alice", "Approve");
    await pager.see("Approved by");

    pager.answerForBob();
    await pager.see("Cancelled by <@pager:Bob>");
    expect(pager.refund.runs).toEqual([]);
  });

  it("the write starts once the message has been read", async () => {
    const pager = await startWithSlowBob();
    await pager.say("Alice", "run refund order=1");
    await pager.see("Refund an order.");
    await pager.bobSays("memory");
    await pager.press("Alice", "Approve");
    await pager.see("Approved by");
    pager.answerForBob();
    await pager.see("`refund` returned");
    expect(pager.refund.runs).toHaveLength(1);
  });

  it("the next worker does not apply again what went ahead", async () => {
    const open = openStore();
    const first = await startWithSlowBob({ backend: await open() });
    await first.say("Alice", "run lookup order=1");
    await until(() => expect(first.lookup.runs).toHaveLength(1));
    await first.bobSays("memory");
    await first.say("Alice", "stop");
    await first.see("Stopped.");
    await first.bot.stop();

    const second = await startPager({ backend: await open() });
    await second.say("Alice", "schedules");
    await second.see("Nothing is scheduled");
    expect(second.texts()).toMatch(/^No facts.*\nNothing is scheduled here\.$/);
  });
});

it("an event that makes a transition throw takes no other input with it", async () => {
  const found = gate<string>();
  const lookup = lookupTool({ execute: () => found.opened });
  const pager = await startPager({ tools: [lookup] });
  await pager.say("Alice", "run lookup order=1");
  await until(() => expect(lookup.runs).toHaveLength(1));
  const carolsRead = gate();
  pager.room.describe = async (message) => {
    if (message.person.name !== "Bob") {
      carolsRead.open();
      return message;
    }
    // All three then reach the state machine together.
    await carolsRead.opened;
    found.open("shipped");
    return { ...message, text: "a request", addressed: false, mentions: undefined };
  };
  await Promise.all([pager.say("Bob", "anything"), pager.say("Carol", "memory")]);

  await pager.see("shipped");
  await pager.see("No facts");
  await pager.see("Something went wrong");
  expect(pager.texts().match(/Something went wrong/g)).toHaveLength(1);
  expect(lookup.runs).toHaveLength(1);
});

it("answers `status` at 50 open requests", async () => {
  const pager = await startPager({
    tools: [refundTool()],
    settings: { budgets: { messagesPerMinute: 100 } },
  });
  for (let order = 0; order <= 50; order++) await pager.say("Alice", `run refund order=${order}`);
  await pager.see("limit of 50 open requests");
  await pager.say("Alice", "status");
  await pager.see("Store: SQLite");
});

it("closes everything, whichever part fails to", async () => {
  const backend = await openStore()();
  const closed: string[] = [];
  const failing = (name: string, close: () => Promise<void>) => async () => {
    await close();
    closed.push(name);
    throw new Error(name);
  };
  const pager = await startPager({ backend: { ...backend, close: failing("store", backend.close) } });
  pager.room.stop = failing("adapter", async () => {});
  await pager.bot.stop();
  expect(closed).toEqual(["adapter", "store"]);
  expect(pager.logs).toEqual(["could not close everything", "could not close everything"]);
});

describe("an adapter of a program's own", () => {
  it("is named in the settings by its own ids", async () => {
    const refund = refundTool();
    const pager = await startPager({
      tools: [refund],
      model: scriptedModel({ tool: "refund", args: { order: 1 } }, "Paid."),
      settings: `
        access: {block: {people: [pager:Eve], channels: [pager:Lobby]}}
        tools: {refund: {approval: {approvers: [pager:Leads], channel: pager:Finance}}}`,
    });
    pager.room.groups.set("pager:Bob", ["pager:Leads"]);
    await pager.say("Eve", "hello");
    await pager.see("don't have access");
    await pager.say("Alice", "hello", "pager:Lobby");
    await pager.see("not switched on here");

    await pager.say("Alice", "refund 1");
    await pager.see("asked in <#pager:Finance>");
    await pager.press("Carol", "Approve");
    await pager.see("aren't one of this request's approvers");
    await pager.press("Bob", "Approve");
    await pager.see("Paid.");
  });

  it("must be there, if the settings name it", async () => {
    await expect(startPager({ settings: { admins: ["pagr:Bob"] } })).rejects.toThrow('no platform "pagr"');
    await expect(startPager({ settings: { admins: ["slack:Bob"] } })).rejects.toThrow("Copy member ID");
  });
});
