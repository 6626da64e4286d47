import { expect, it } from "vitest";
import { call, stage, toolResults } from "../support/scene.js";
import { shortenMinutes } from "../support/slack/clock.js";

it("catches up on 500 messages in 60 threads within Slack's rate tiers", async () => {
  const scene = await stage();
  const { chat, alice, bob, carol, support } = scene;
  const fact = "Decided: Alice rotates the Osaka keys.";
  const threads = [];
  for (let index = 0; index < 60; index++)
    threads.push(await chat.startThread(bob, support, `topic ${index}`));
  const replies = threads.flatMap((thread, index) => Array(index < 20 ? 8 : 7).fill(thread));
  for (const [index, thread] of replies.entries())
    await chat.say(carol, thread, index === 3 ? fact : `reply ${index}`);
  expect(threads.length + replies.length).toBe(500);

  const minutes = shortenMinutes(chat, "conversations.replies");
  let result = "";
  scene.script(call("read_history", { since: "24h" }), (asked) => {
    result = toolResults(asked).join();
    return "You rotate the keys.";
  });
  await scene.see(await chat.mention(alice, support, "catch me up"), "You rotate the keys.");
  expect(result).toContain(fact);
  expect(result).toContain(`/archives/${support}/p${threads[0]?.thread?.replace(".", "")}`);
  expect(result).not.toContain("unread");
  expect([minutes[0], chat.api.rateLimited]).toEqual([40, []]);
});

it("finds the on-call lead, and opens a link to a private channel only in the requester's DM", async () => {
  const scene = await stage();
  const { chat, alice, bob, carol, support, ops } = scene;
  chat.setGroup("oncall", [bob, carol]);
  chat.setGroup("leads", []);
  chat.changePerson(carol, { title: "Platform lead" });
  chat.restrictChannel(ops, [alice, bob]);
  const { thread = "" } = await chat.startThread(bob, ops, "The freeze is on Friday.");
  const read = call("read_history", {
    target: `https://acme.slack.com/archives/${ops}/p${thread.replace(".", "")}`,
  });
  const repeat = (asked: Parameters<typeof toolResults>[0]) => `Got: ${toolResults(asked).at(-1)}`;
  scene.script(call("find_person", { who: "the on-call lead" }), repeat, read, repeat, read, repeat);

  const found = await scene.see(await chat.mention(alice, support, "who leads on-call?"), "Got:");
  expect([found.text.includes(carol), found.text.includes(bob)]).toEqual([true, false]);
  await scene.see(await chat.mention(alice, support, "read it"), /Got: .*no such channel/s);
  await scene.see(await chat.dm(alice, "read it"), /Got: .*freeze is on Friday/s);
});
