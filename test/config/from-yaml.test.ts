import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { call, lastText, stage, until } from "../support/scene.js";
import { BILLING_MCP, refundKeys } from "./support.js";

type Scene = Awaited<ReturnType<typeof stage<"slack">>>;

/** A refund is corrected and signed, a second passes the total, and the first is undone. */
async function refundTwiceAndUndo(scene: Scene) {
  const { chat, alice, bob } = scene;
  const refund = (amount: number) => call("billing__refund", { order: 4521, amount });
  const repeat = (asked: Parameters<typeof lastText>[0]) => `Told: ${lastText(asked)}`;
  scene.script(refund(69.8), refund(70), repeat, refund(40), repeat);

  const thread = await chat.mention(alice, scene.support, "refund 69.80");
  expect((await scene.card(thread, "Approve", "Refund 69.8 EUR of order 4521")).text).toContain(
    "Ada Lindgren",
  );
  await chat.say(alice, thread, "make it 70");
  const corrected = await scene.card(thread, "Approve", "Refund 70 EUR");
  await until(() =>
    expect(chat.messages(thread).filter(({ buttons }) => buttons.includes("Approve"))).toHaveLength(1),
  );
  await chat.click(alice, corrected, "Approve");
  await scene.see(thread, /Told: .*901/s);

  const other = await chat.mention(alice, scene.support, "refund 40 more");
  const second = await scene.card(other, "Approve", "110 with this one");
  expect(second.text).toContain("refunded: 70");
  await chat.click(bob, second, "Approve");
  await scene.see(other, /Told: .*902/s);

  await chat.click(alice, await scene.card(thread, "Undo"), "Undo");
  await chat.click(alice, await scene.card(thread, "Approve", "901"), "Approve");
  await scene.see(thread, /cancelled"?: ?901/);
  await scene.see(thread, "Undone");
}

it("an MCP tool gets a title, preview, subject, total and undo from errand.yaml", async () => {
  const scene = await stage({
    files: { "mcp.json": BILLING_MCP },
    yaml: ({ leads }) => `tools:\n  billing__refund:${refundKeys(leads)}`,
  });
  await until(() => expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "MCP server ready" })));
  await refundTwiceAndUndo(scene);
});

it("so does a tool without code, which also sends a key and the requester", async () => {
  const refunds = new Map<number, { amount: number; key: unknown; by: string }>();
  const server = createServer(async (request, response) => {
    const id = request.method === "POST" ? 901 + refunds.size : Number(request.url?.split("/").at(-1));
    if (request.method === "POST") {
      refunds.set(id, { ...(await json(request)), key: request.headers["idempotency-key"] });
      response.writeHead(201).end(JSON.stringify({ id }));
    } else if (request.method === "DELETE") {
      response.end(JSON.stringify({ cancelled: refunds.delete(id) && id }));
    } else {
      const refunded = [...refunds.values()].reduce((sum, { amount }) => sum + amount, 0);
      response.end(JSON.stringify({ id, customer: "Ada Lindgren", refunded }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const scene = await stage({
    yaml: ({ leads }) => `tools:
  billing__order:
    description: Look an order up.
    parameters: {id: integer}
    http: {url: "${api}/orders/{id}"}
  billing__cancel_refund:
    description: Cancel a refund.
    parameters: {id: integer}
    http: {method: DELETE, url: "${api}/refunds/{id}"}
  billing__refund:
    description: Refund an order.
    parameters: {order: integer, amount: number}
    http:
      method: POST
      url: ${api}/orders/{order}/refunds
      headers: {Idempotency-Key: "{call.id}"}
      body: {amount: "{amount}", by: "{requester.id} {requester.name}"}${refundKeys(leads)}`,
  });

  await refundTwiceAndUndo(scene);
  expect([...refunds]).toEqual([
    [902, { amount: 40, by: `${scene.alice} Alice`, key: expect.stringMatching(/^[\da-f]+-\d+$/) }],
  ]);
});
