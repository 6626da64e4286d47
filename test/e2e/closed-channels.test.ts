import { expect, it } from "vitest";
import { calls, PLATFORMS, stage, toolResults } from "../support/scene.js";

it.each(PLATFORMS)("reads no channel on %s that is blocked, or has a model of its own", async (platform) => {
  const yaml =
    "access: {block: {channels: [legal]}}\nmodels: {local: {name: local}}\nchannels: {hr: {model: local}}";
  const scene = await stage({ platform, yaml });
  const channels = [scene.chat.addChannel("legal"), scene.chat.addChannel("hr"), scene.ops];
  for (const channel of channels) await scene.chat.startThread(scene.bob, channel, "a matter");
  scene.script(calls(...channels.map((id) => ["read_history", { target: `<#${id}>` }])), "Read.");
  await scene.see(await scene.chat.mention(scene.alice, scene.support, "read them"), "Read.");
  expect(toolResults(scene.ai.requests[1])).toEqual([
    expect.stringContaining("not switched on in that channel"),
    expect.stringContaining("Only its own model"),
    expect.stringContaining("a matter"),
  ]);
});
