import { describe, expect, it } from "vitest";
import type { Answer, Asked } from "../support/openai/types.js";
import { allText, call, STORES, stage } from "../support/scene.js";
import { lookupTool, refundTool } from "../support/tools.js";

const FILTERED: Answer = { status: 400, error: { message: "No.", code: "content_filter" } };
const BLOCKED = "content filter blocked this";
const isRefused = (asked: Asked) => allText(asked).includes("poison");

async function stageFiltered(options: Parameters<typeof stage>[0]) {
  const scene = await stage(options);
  const answers: Answer[] = [];
  const filter = { isOn: true };
  scene.ai.respond = (asked) => (filter.isOn && isRefused(asked) ? FILTERED : (answers.shift() ?? "OK"));
  const ask = async (text: string, expected = "OK") => {
    const thread = await scene.chat.mention(scene.alice, scene.support, text);
    await scene.see(thread, expected);
    return thread;
  };
  return { ...scene, answers, filter, ask };
}

describe.each(STORES)("One message poisons a channel, on %s", (store) => {
  const model = store === "sqlite" ? "chat" : "responses";

  it("a refused message or result is not sent again, in its thread or another", async () => {
    const scene = await stageFiltered({ store, model, tools: [lookupTool({ execute: () => "poison" })] });
    await scene.ask("kettles");
    const thread = await scene.ask("poison", BLOCKED);
    scene.answers.push(call("lookup", { order: 1 }));
    await scene.ask("look it up", BLOCKED);

    scene.ai.requests.length = 0;
    await scene.chat.say(scene.alice, thread, "and now?");
    await scene.see(thread, "OK");
    await scene.ask("hello");
    expect(scene.ai.requests.map((asked) => allText(asked).match(/kettles|poison/g))).toEqual([
      ["kettles"],
      ["kettles"],
    ]);
  });

  it("what is refused later is found in memory and withheld for good, and the rest stays", async () => {
    const scene = await stageFiltered({ store, model });
    scene.filter.isOn = false;
    for (const text of ["kettles", "poison", "teapots"]) await scene.ask(text);
    for (const fact of ["poison", "cups"]) await scene.ask(`run remember fact=${fact}`, "Saved");
    scene.filter.isOn = true;
    await scene.ask("hello");

    await scene.restart();
    scene.ai.requests.length = 0;
    await scene.ask("again");
    expect(scene.ai.requests.map(allText)).toEqual([expect.stringMatching(/cups.*kettles.*teapots/s)]);
    await scene.ask("run recall query=poison", "No saved fact matches");
    await scene.ask("memory", "poison");
  });
});

it("answers in a thread whose earlier message is refused", async () => {
  const scene = await stageFiltered({});
  const thread = await scene.chat.startThread(scene.bob, scene.support, "poison");
  await scene.chat.say(scene.alice, thread, "hello", { mention: true });
  await scene.see(thread, "OK");
});

it("takes a refused message back from a request that waits", async () => {
  const scene = await stageFiltered({
    yaml: ({ bob }) => `tools: {refund: {approval: {approvers: [${bob}]}}}`,
    tools: [refundTool()],
  });
  scene.answers.push(call("refund", { order: 7 }));
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  const card = await scene.card(thread);
  await scene.chat.say(scene.alice, thread, "poison");
  await scene.see(thread, BLOCKED);
  await scene.chat.click(scene.bob, card, "Approve");
  await scene.see(thread, "OK");
});

it("answers beside a waiting request that holds a refused result", async () => {
  const scene = await stageFiltered({ tools: [lookupTool({ execute: () => "poison" }), refundTool()] });
  scene.answers.push({ calls: ["lookup", "refund"].map((name) => ({ name, args: { order: 7 } })) });
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  await scene.card(thread);
  await scene.chat.say(scene.bob, thread, "hello", { mention: true });
  await scene.see(thread, "OK");
});
