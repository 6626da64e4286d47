import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { checkArguments } from "../../../src/tools/arguments.js";
import { withFiles } from "../../../src/tools/mcp/files.js";
import { ToolFile } from "../../../src/tools/results/tool-file.js";
import { call, lastText, stage, until } from "../../support/scene.js";
import { answer, PNG } from "./raw-server.js";
import { beside, connected, listen, node } from "./support.js";

const ID = "7312345678901234567";
const STDIO = node(beside("raw-server.js"), "stdio");

async function serve(kind: string) {
  let shared: ServerResponse | undefined;
  const stream = (response: ServerResponse) =>
    response.writeHead(200, { "content-type": "text/event-stream" });
  const { origin } = await listen(async (request, response) => {
    if (request.method !== "POST") {
      if (kind !== "sse") return response.writeHead(405).end();
      shared = stream(response);
      return shared.write("event: endpoint\ndata: /messages\n\n");
    }
    const reply = answer(await text(request));
    const event = `data: ${reply?.replace('"rate"', '\r\ndata: "rate"')}\r\n\r\n`;
    if (reply) shared?.write(event);
    if (!reply || shared) return response.writeHead(202).end();
    if (kind === "events") return stream(response).end(event);
    return response.writeHead(200, { "content-type": "application/json" }).end(reply);
  });
  return { url: origin, type: kind === "sse" ? "sse" : "http" };
}

it.each(["stdio", "json", "events", "sse"])("keeps every digit both ways over %s", async (kind) => {
  const mcp = await connected({ raw: kind === "stdio" ? STDIO : await serve(kind) });
  const tool = mcp.tool("raw__echo");
  const check = (json: string) => checkArguments(tool, json, tool.validate);
  const checked = await check(`{"id":"${ID}","ref":${ID},"items":[{"id":-${ID}}]}`);
  const args = { id: ID, ref: ID, items: [{ id: `-${ID}` }], limit: 5 };
  expect(checked).toEqual({ args });
  expect(await mcp.call("raw__echo", args)).toBe(
    `{"got":{"id":${ID},"ref":"${ID}","items":[{"id":-${ID}}],"limit":5},"rate":0.12345678901234567891}`,
  );
  expect(await check(`{"id":${ID},"limit":"2"}`)).toEqual({ args: { id: ID, limit: 2 } });
  expect(await check(`{"id":-${ID}}`)).toEqual({ problem: expect.stringContaining("must be >= 1") });
  expect(await check('{"id":7.3e18}')).toEqual({ problem: expect.stringContaining("too large") });
});

it("names each file of a result", () => {
  const image = { type: "image", mimeType: "image/png", data: "aGk=" } as const;
  const resource = { uri: "file:///a/Q1%20plan?v=2", mimeType: "application/pdf", blob: "aGk=" };
  const audio = { ...image, type: "audio", mimeType: "audio/wav" } as const;
  expect(withFiles("Here", [image, image, audio, { type: "resource", resource }])).toEqual([
    "Here",
    new ToolFile("image.png", Buffer.from("hi"), "image/png"),
    new ToolFile("image-2.png", Buffer.from("hi"), "image/png"),
    new ToolFile("audio.wav", Buffer.from("hi"), "audio/wav"),
    new ToolFile("Q1 plan.pdf", Buffer.from("hi"), "application/pdf"),
  ]);
});

it("shows a long number whole on the card and in the audit, and a picture to the model and the person", async () => {
  const scene = await stage({
    yaml: ({ alice }) => `admins: [${alice}]`,
    files: { "mcp.json": JSON.stringify({ mcpServers: { raw: STDIO } }) },
  });
  await until(() => expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "MCP server ready" })));
  scene.script(
    `<tool_call>{"name": "raw__echo", "arguments": {"id": ${ID}}}</tool_call>`,
    (asked) => `It says: ${lastText(asked)}`,
    call("raw__draw", {}),
    (asked) => `Seen: ${JSON.stringify(asked).includes(PNG)}`,
  );
  const thread = await scene.chat.mention(scene.alice, scene.support, "echo it");
  await scene.chat.click(scene.alice, await scene.card(thread, "Approve", ID), "Approve");
  await scene.see(thread, new RegExp(`It says: .*"id":${ID},`, "s"));
  await scene.chat.mention(scene.alice, scene.support, "audit");
  await scene.whispered(scene.alice, ID);

  const second = await scene.chat.mention(scene.alice, scene.support, "draw it");
  await scene.see(second, /Seen: true/);
  await until(() => expect(JSON.stringify(scene.chat.messages(second))).toContain("image.png"));
});
