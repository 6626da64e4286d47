import { expect, it } from "vitest";
import { call, calls, lastText, stage, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

it("pays in one channel while a request in another has 40 reads on a hung server", async () => {
  const hung = gate();
  const [lookup, refund] = [lookupTool({ execute: () => hung.opened }), refundTool()];
  const scene = await stage({ tools: [lookup, refund] });
  const { chat, alice, bob } = scene;
  const reads = Array.from({ length: 40 }, (_, order): [string, object] => ["lookup", { order }]);
  scene.script(call("refund", { order: 7 }), calls(...reads), "Paid.", "Looked.");
  const paying = await chat.mention(bob, scene.ops, "refund 7");
  const card = await scene.card(paying);
  const reading = await chat.mention(alice, scene.support, "look at them all");
  await until(() => expect(lookup.runs).toHaveLength(16));

  await chat.click(bob, card, "Approve");
  await scene.see(paying, "Paid.");
  await scene.see(reading, "Yours is in the queue");
  expect(lookup.runs).toHaveLength(16);
  hung.open();
  await scene.see(reading, "Looked.");
  expect(lookup.runs).toHaveLength(40);
  expect(scene.texts(reading).filter((text) => text.includes("in the queue"))).toHaveLength(1);
});

it("holds 200 messages behind a busy request, and tells whoever sends more", async () => {
  const busy = gate<string>();
  const scene = await stage({ yaml: "budgets: {messagesPerMinute: 1000}" });
  const { chat, alice } = scene;
  scene.script(() => busy.opened, "Read them.");
  const thread = await chat.mention(alice, scene.support, "begin");
  await until(() => expect(scene.ai.requests).toHaveLength(1));
  // In batches, so that the inbox never fills and only the request's own backlog does.
  for (let sent = 1; sent < 200; sent++) {
    await chat.say(alice, thread, `more ${sent}`);
    if (sent % 100 === 0) await scene.status(alice, thread);
  }
  await scene.status(alice, thread);
  expect(chat.whispers(alice)).toEqual([]);

  for (const text of ["more 200", "more 201"]) await chat.say(alice, thread, text);
  await scene.whispered(alice, "I have 200 unread messages here");
  expect(await scene.status(alice, thread)).toContain("running");
  busy.open("Done.");
  await scene.see(thread, "Read them.");
  expect(lastText(scene.ai.requests.at(-1))).toContain("more 200");
  expect(lastText(scene.ai.requests.at(-1))).not.toContain("more 201");
});
