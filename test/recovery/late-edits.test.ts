import { expect, it } from "vitest";
import { conversationIdOf } from "../../src/agent/ids.js";
import { refundTool } from "../support/tools.js";
import { Platform } from "./platform.js";
import { openStore, STORES, sweepLater } from "./stores.js";
import { reply } from "./story.js";
import { Worker } from "./worker.js";

it.each(STORES)("keeps a card closed when a frozen worker's tally lands on it, on %s", async (kind) => {
  const store = await openStore(kind);
  const platform = new Platform();
  const id = conversationIdOf(platform.place);
  const outside = {
    store,
    adapter: platform.adapter,
    model: { name: "unused", complete: async () => reply("") },
    tools: [refundTool()],
    yaml: "tools: {refund: {approval: {approvers: [U1, U2], quorum: 2}}}",
  };
  const approval = (person: string) => ({
    ...platform.click(platform.buttons[0]),
    person: { id: person, name: person },
  });
  const card = () => platform.texts.find((text) => text.includes("Refund an order."));

  const frozen = new Worker(outside, "before edit 1");
  await frozen.intake.accept(platform.message("run refund order=1"));
  await frozen.step(id);
  await frozen.intake.accept(approval("U1"));
  await frozen.step(id);
  expect(frozen.isHalted).toBe(true);

  await sweepLater(store);
  await new Worker(outside).step(id);
  expect(card()).toContain("1 of 2 so far");
  const later = new Worker(outside);
  await later.intake.accept(approval("U2"));
  await later.step(id);

  await frozen.thaw();
  expect(frozen.boundaries).toContain("after edit 1");
  expect(card()).toContain("Approved by <@U1>, <@U2>.");
  expect(platform.buttons).toEqual([]);
});

it("has a frozen worker search for a late post whose reply it never got", async () => {
  const store = await openStore("sqlite");
  const platform = new Platform();
  const id = conversationIdOf(platform.place);
  const model = { name: "scripted", complete: async () => reply("Hello.") };
  const post = (parcel) => platform.adapter.post(parcel).then(() => Promise.reject(new Error("No reply.")));
  const frozen = new Worker(
    { store, adapter: { ...platform.adapter, post }, model, tools: [] },
    "before post 1",
  );
  await frozen.intake.accept(platform.message("hi"));
  await frozen.step(id);
  await sweepLater(store);
  await new Worker({ store, adapter: platform.adapter, model, tools: [] }).step(id);

  await frozen.thaw();
  expect(frozen.boundaries).toContain("after post 1");
  expect(platform.texts).toEqual(["Hello."]);
});
