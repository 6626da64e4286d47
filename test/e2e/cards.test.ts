import { describe, expect, it } from "vitest";
import { z } from "../../src/index.js";
import type { Backend, Store } from "../../src/ports/store.js";
import { type Cast, call, calls, lastText, PLATFORMS, stage, toolResults, until } from "../support/scene.js";
import { gate, refundTool } from "../support/tools.js";

describe.each(PLATFORMS)("cards on %s", (platform) => {
  async function askForRefund(options: { yaml?: string; args?: object } = {}) {
    const refund = refundTool();
    const scene = await stage({ platform, tools: [refund], yaml: options.yaml });
    scene.script(
      call("refund", options.args ?? { order: 7 }),
      (asked) => `Model saw: ${lastText(asked).slice(0, 200)}`,
    );
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
    return { ...scene, refund, thread, shown: await scene.card(thread) };
  }

  it("double click: the first decision wins, and later clicks are told so", async () => {
    const { chat, alice, thread, shown, refund, ai, see, whispered } = await askForRefund();
    expect(shown.text).toContain("**Order:** 7\n**Amount:** 10");
    await Promise.all([chat.click(alice, shown, "Approve"), chat.click(alice, shown, "Approve")]);
    await see(thread, "Model saw: refunded");
    await chat.click(alice, shown, "Deny");
    await whispered(alice, /no longer open[\s\S]*no longer open/);
    expect(refund.runs).toEqual([{ order: 7, amount: 10 }]);
    expect(ai.requests).toHaveLength(2);
    expect((await see(thread, "Approved by")).buttons).toEqual([]);
  });

  it("wrong person: is told privately, and the card goes on waiting", async () => {
    const { chat, alice, bob, thread, shown, refund, see, whispered, texts } = await askForRefund();
    await chat.click(bob, shown, "Approve");
    await chat.click(bob, shown, "Deny");
    await whispered(bob, /Only .* can decide[\s\S]*Only .* can decide/);
    await chat.say(bob, thread, "approve");
    await whispered(bob, /(Only .* can decide[\s\S]*){3}/);
    expect(refund.runs).toEqual([]);
    expect(texts(thread)).toHaveLength(1);
    await chat.click(alice, shown, "Approve");
    await see(thread, "Model saw: refunded");
  });

  it.each([
    ["Deny", undefined, "denied it."],
    ["Deny with reason…", "wrong order <!channel> @everyone", 'denied it, saying "wrong order'],
  ])("%s ends the call, and the model is told", async (button, reason, told) => {
    const { chat, alice, thread, shown, refund, see } = await askForRefund();
    await chat.click(alice, shown, button, reason);
    await see(thread, told);
    const closed = await see(thread, `Denied by <@${alice}>${reason ? ": wrong order" : "."}`);
    expect(closed.buttons).toEqual([]);
    expect(closed.pings.filter((id) => id !== alice)).toEqual([]);
    expect(refund.runs).toEqual([]);
  });

  it("restart: a card posted before a deployment works after it", async () => {
    const { chat, alice, thread, shown, refund, see, restart } = await askForRefund();
    await restart();
    await chat.click(alice, shown, "Approve");
    await see(thread, "Model saw: refunded");
    expect(refund.runs).toHaveLength(1);
  });

  it("expiry: retires the card, tells the requester and explains a late click, also across a restart", async () => {
    const { chat, alice, thread, shown, refund, see, whispered, restart } = await askForRefund({
      yaml: "tools: {refund: {approval: {expires: 2s}}}",
    });
    await restart();
    expect((await see(thread, "Expired.")).buttons).toEqual([]);
    await see(thread, `<@${alice}>, the card for \`refund\` expired`);
    await chat.click(alice, shown, "Approve");
    await whispered(alice, "Ask me again");
    expect(refund.runs).toEqual([]);
  });

  it("large card: shows all that is being approved, and its buttons still retire", async () => {
    const words = Array.from({ length: 1200 }, (_, index) => `w${index}.`);
    const { chat, alice, thread, shown, see, texts } = await askForRefund({
      args: { order: 7, note: words.join(" ") },
    });
    const squashed = texts(thread)
      .join("")
      .replace(/```\w*|\s/g, "");
    expect(squashed).toContain(words.join(""));
    await chat.click(alice, shown, "Approve");
    await see(thread, "Model saw: refunded");
    await expect.poll(() => chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]);
  });

  it("unanswered tool call: typing instead of clicking withdraws the card, then handles the message", async () => {
    const { chat, alice, bob, thread, shown, refund, see, script, ai, status } = await askForRefund();
    await chat.say(bob, thread, "looks wrong to me");
    expect(await status(alice, thread)).toContain("waiting for approval");

    script(call("refund", { order: 8 }));
    await chat.say(alice, thread, "make it order 8 instead");
    expect((await see(thread, "Withdrawn")).buttons).toEqual([]);
    await see(thread, "**Order:** 8");
    expect(toolResults(ai.requests[1])).toEqual([expect.stringContaining("Not run")]);
    await chat.click(alice, shown, "Approve");
    await status(alice, thread);
    expect(refund.runs).toEqual([]);
  });

  it("takes the bare word approve as a click", async () => {
    const { chat, alice, thread, refund, see } = await askForRefund();
    await chat.say(alice, thread, " Approve. ");
    await see(thread, "Model saw: refunded");
    expect(refund.runs).toHaveLength(1);
  });

  it.each([3, 12, 130])("offers %i options, and takes a pick from the requester alone", async (count) => {
    const scene = await stage({ platform });
    const options = Array.from(
      { length: count },
      (_, index) => `Room ${index} ${count === 12 ? "with a view ".repeat(20) : ""}A`,
    );
    scene.script(
      call("ask_user", { question: "Which room?", options }),
      (asked) => `Model saw: ${lastText(asked)}`,
    );
    const thread = await scene.chat.mention(scene.alice, scene.support, "book a room");
    const question = await scene.card(thread, "Other…");
    expect(question.buttons).toHaveLength(Math.min(count, 100) + 1);
    const readable = [...scene.texts(thread), ...question.buttons].join("\n");
    for (const option of options) expect(readable).toContain(option);

    const label = question.buttons[2] ?? "";
    await scene.chat.click(scene.bob, question, label);
    await scene.whispered(scene.bob, "That question is for");
    await scene.chat.click(scene.alice, question, label);
    await scene.see(thread, `Model saw: The answer is: ${options[2]}`);
    expect((await scene.see(thread, "answered: Room 2")).buttons).toEqual([]);
  });

  it("takes a free answer from the form", async () => {
    const scene = await stage({ platform });
    scene.script(
      call("ask_user", { question: "How much?", options: ["All"] }),
      (asked) => `Model saw: ${lastText(asked)}`,
    );
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund");
    await scene.chat.click(scene.alice, await scene.card(thread, "Other…"), "Other…", "twelve dollars");
    await scene.see(thread, "Model saw: The answer is: twelve dollars");
  });
});

describe("several cards at once", () => {
  async function askForTwo() {
    const refund = refundTool();
    const scene = await stage({ tools: [refund] });
    scene.script(calls(["refund", { order: 1 }], ["refund", { order: 2 }]), "Finished.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund both");
    const cards = [
      await scene.card(thread, "Approve", "**Order:** 1"),
      await scene.card(thread, "Approve", "**Order:** 2"),
    ] as const;
    return { ...scene, refund, thread, cards };
  }

  it("are decided apart", async () => {
    const { chat, alice, thread, cards, refund, see } = await askForTwo();
    await chat.click(alice, cards[0], "Deny");
    await see(thread, "Denied by");
    await chat.click(alice, cards[1], "Approve");
    await see(thread, "Finished.");
    expect(refund.runs).toEqual([{ order: 2, amount: 10 }]);
  });

  it("run in the order in which they were asked for", async () => {
    const { chat, alice, thread, cards, refund, see } = await askForTwo();
    await chat.click(alice, cards[1], "Approve");
    await see(thread, "It runs after the steps before it");
    expect(refund.runs).toEqual([]);
    await chat.click(alice, cards[0], "Approve");
    await see(thread, "Finished.");
    expect(refund.runs.map(({ order }) => order)).toEqual([1, 2]);
  });

  it("do not start an approved one by withdrawing the one before it", async () => {
    const { chat, alice, thread, cards, refund, see } = await askForTwo();
    await chat.click(alice, cards[1], "Approve");
    await see(thread, "It runs after the steps before it");
    await chat.say(alice, thread, "wait, do none of that");
    await see(thread, "Finished.");
    expect(refund.runs).toEqual([]);
  });

  it("are not decided by a bare word", async () => {
    const { chat, alice, thread, refund, see, status } = await askForTwo();
    await chat.say(alice, thread, "approve");
    await see(thread, "More than one card");
    expect(await status(alice, thread)).toContain("`refund` (2 calls)");
    expect(refund.runs).toEqual([]);
  });
});

it.each([
  ["partial", "The answer is: Partial"],
  ["2", "The answer is: Partial"],
  ["help", "The answer is: Help"],
  ["actually, book a room", "may be their answer or a new request"],
])("takes %j as a typed answer", async (typed, result) => {
  const scene = await stage();
  scene.script(call("ask_user", { question: "Which?", options: ["Full", "Partial", "Help"] }), "Thanks.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund");
  await scene.card(thread, "Full");
  await scene.chat.say(scene.alice, thread, typed);
  await scene.see(thread, "Thanks.");
  expect(toolResults(scene.ai.requests[1])).toEqual([expect.stringContaining(result)]);
});

it("lets later turns go ahead while a card waits, and shows them its call as pending", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [refund] });
  scene.script(call("refund", { order: 7 }), "It is waiting.", "Refunded.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  const card = await scene.card(thread);
  await scene.chat.say(scene.bob, thread, "is it done?", { mention: true });
  await scene.see(thread, "It is waiting.");
  expect(toolResults(scene.ai.requests[1])).toEqual([expect.stringContaining("Pending")]);
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.see(thread, "Refunded.");
});

it("withdraws a card whose tool has changed its schema, but not one whose wording has", async () => {
  const shape = {
    order: z.number(),
    amount: z.number().default(99).describe("Dollars"),
    note: z.string().optional(),
  };
  const scene = await stage({ tools: [refundTool()] });
  scene.script(call("refund", { order: 7 }));
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  const card = await scene.card(thread);
  await scene.restart({ tools: [refundTool({ schema: z.object(shape) })] });
  expect(await scene.status(scene.alice, thread)).toContain("waiting for approval");

  const changed = refundTool({ schema: z.object({ ...shape, currency: z.string() }) });
  await scene.restart({ tools: [changed] });
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.see(thread, "Withdrawn: the tool has changed.");
  expect(changed.runs).toEqual([]);
});

it("withdraws a card whose declared tool has another command, but not another description", async () => {
  const declared = (description: string, target: string) => ({
    yaml: `tools: {wipe: {description: ${description}, command: echo ${target}}}`,
  });
  const scene = await stage(declared("Wipes it.", "staging"));
  scene.script(call("wipe", {}));
  const thread = await scene.chat.mention(scene.alice, scene.support, "wipe it");
  const card = await scene.card(thread);
  await scene.restart(declared("Erases it.", "staging"));
  expect(await scene.status(scene.alice, thread)).toContain("waiting for approval");

  await scene.restart(declared("Erases it.", "production"));
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.see(thread, "Withdrawn: the tool has changed.");
});

it("does not count a typed approval of a card that nobody could have seen", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [refund] });
  scene.chat.faults = () => ({ type: "server_error" });
  const dm = await scene.chat.dm(scene.alice, "run refund order=7");
  await expect.poll(() => scene.logs.map(({ msg }) => msg)).toContain("delivery delayed");
  await scene.chat.say(scene.alice, dm, "approve");
  const delays = () => scene.logs.filter(({ msg }) => msg === "delivery delayed").length;
  await expect.poll(delays).toBeGreaterThan(delays() + 1);
  scene.chat.faults = undefined;
  await scene.see(dm, "That came before the card did");
  expect(refund.runs).toEqual([]);
});

it.each(["approve", "deny"])("does not count a %s that was typed before the card came", async (vote) => {
  const refund = refundTool();
  const wrapBackend = (backend: Backend): Backend => {
    const append: Store["append"] = ({ event, ...request }) =>
      backend.store.append({ ...request, event: { ...(event as object), at: Date.now() - 60_000 } });
    return { ...backend, store: { ...backend.store, append } };
  };
  const scene = await stage({ tools: [refund], wrapBackend });
  const dm = await scene.chat.dm(scene.alice, "run refund order=7");
  await scene.card(dm);
  await scene.chat.say(scene.alice, dm, vote);
  await scene.see(dm, "That came before the card did");
  expect(refund.runs).toEqual([]);
});

/** At the top level, where each message opens a thread. */
async function writeInDm(scene: Awaited<ReturnType<typeof stage<"slack">>>, text: string) {
  const { channel } = scene.chat.dmOf(scene.alice) ?? (await scene.chat.dm(scene.alice, "help"));
  return scene.chat.startThread(scene.alice, channel, text);
}

it("answers under each message of a Slack DM, and has the earlier read the later before a write", async () => {
  const refund = refundTool();
  const thinking = gate();
  const scene = await stage({ tools: [refund], yaml: "tools: {refund: {approval: never}}" });
  scene.script(
    () => thinking.opened.then(() => call("refund", { order: 7 })),
    "Left alone.",
    "Which?",
    "At 9.",
  );
  const first = await writeInDm(scene, "refund 7");
  await until(() => expect(scene.ai.requests).toHaveLength(1));
  const second = await writeInDm(scene, "wait, wrong order");
  const third = await writeInDm(scene, "when do we open?");
  await scene.status(scene.alice, first);
  thinking.open();
  await scene.see(first, "Left alone.");
  await scene.see(second, "Which?");
  await scene.see(third, "At 9.");
  expect(lastText(scene.ai.requests[1] ?? expect.fail())).toContain("wrong order");
  expect(refund.runs).toEqual([]);
});

it("has a follow-up in a Slack DM read a correction that came after it in another thread", async () => {
  const thinking = gate();
  const scene = await stage();
  scene.script(() => thinking.opened.then(() => "Shipped."), "Cancel what?", "Left alone.");
  const first = await writeInDm(scene, "where is 7?");
  await until(() => expect(scene.ai.requests).toHaveLength(1));
  await scene.chat.say(scene.alice, first, "then refund it");
  await writeInDm(scene, "wait, cancel that");
  await scene.status(scene.alice, first);
  thinking.open();
  await scene.see(first, "Left alone.");
  expect(lastText(scene.ai.requests[2] ?? expect.fail())).toMatch(
    /then refund it.*cancel that\s+<\/message>$/s,
  );
});

it("keeps the cards of someone whose reset is refused", async () => {
  const yaml = ({ bob }: Cast) => `{admins: ["${bob}"], channels: {support: {replies: inline}}}`;
  const scene = await stage({ platform: "discord", tools: [refundTool()], yaml });
  await scene.chat.mention(scene.alice, scene.support, "run refund order=7");
  await scene.card({ channel: scene.support });
  await scene.chat.mention(scene.alice, scene.support, "reset");
  await scene.whispered(scene.alice, "Only an admin can reset");
  expect(await scene.status(scene.alice, { channel: scene.support })).toContain("waiting for approval");
});

it("takes a bare mention as the answer to a question, and an option after talk with others", async () => {
  const scene = await stage();
  scene.script(
    call("ask_user", { question: "Who?" }),
    call("ask_user", { question: "Which?", options: ["Full"] }),
    "Thanks.",
  );
  const thread = await scene.chat.mention(scene.alice, scene.support, "assign it");
  await scene.card(thread, "Answer…");
  await scene.chat.say(scene.alice, thread, `<@${scene.bob}>`);
  await scene.card(thread, "Full");
  await scene.chat.say(scene.alice, thread, `<@${scene.bob}> which one?`);
  await scene.chat.say(scene.alice, thread, "full");
  await scene.see(thread, "Thanks.");
  expect(toolResults(scene.ai.requests[2])).toEqual([expect.stringContaining("@Bob"), "The answer is: Full"]);
});

it("masks a call's secrets in the audit log even if its tool is gone", async () => {
  const scene = await stage({ tools: [refundTool({ secrets: ["note"] })] });
  const dm = await scene.chat.dm(scene.alice, "run refund order=7 note=PIN-7777");
  await scene.card(dm);
  await scene.restart({ tools: [] });
  await scene.chat.say(scene.alice, dm, "audit");
  expect((await scene.see(dm, "Latest tool calls")).text).toContain('note: "***"');
});
