import { describe, expect, it } from "vitest";
import { ToolFile } from "../../src/index.js";
import { call, PLATFORMS, stage, until } from "../support/scene.js";
import { lookupTool } from "../support/tools.js";

const EVERY_BYTE = Uint8Array.from({ length: 256 }, (_, index) => index);

describe.each(PLATFORMS)("on %s", (platform) => {
  async function stageWith(bytes: Uint8Array) {
    const scene = await stage({
      platform,
      tools: [lookupTool({ execute: () => new ToolFile("a.xlsx", bytes) })],
    });
    scene.script(call("lookup", { order: 1 }), "Done.");
    return scene;
  }

  it("a binary file arrives unchanged, and once although the reply was lost", async () => {
    const scene = await stageWith(EVERY_BYTE);
    const faults = [{ type: "lost_reply" } as const];
    scene.chat.faults = (action) => (action === "post" ? faults.pop() : undefined);
    const thread = await scene.chat.mention(scene.alice, scene.support, "export");
    await scene.see(thread, "Done.");
    await scene.status(scene.alice, thread);
    expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "delivery delayed" }));
    expect(scene.chat.messages(thread).flatMap(({ files }) => files)).toMatchObject([
      { name: "a.xlsx", bytes: EVERY_BYTE },
    ]);
  });

  it("a file over the platform's limit ends in a notice", async () => {
    const scene = await stageWith(new Uint8Array(10 * 2 ** 20 + 1));
    if ("limitFiles" in scene.chat) scene.chat.limitFiles(2 ** 20);
    const thread = await scene.chat.mention(scene.alice, scene.support, "export");
    await scene.see(thread, /a\.xlsx.*larger than/);
    await until(() => expect(scene.texts(thread)).toContain("Done."));
    expect(scene.chat.messages(thread).flatMap(({ files }) => files)).toEqual([]);
  });
});
