import { describe, expect, it } from "vitest";
import { z } from "../../../src/index.js";
import { APPROVERS_CHANNEL, LEADS, openDesk, skipAhead } from "../../support/desk.js";
import { refundTool } from "../../support/tools.js";

const undo = { tool: "cancel", args: { id: "{result.id}" } };

async function refunded(settings: object = {}, { policy = {}, result = { id: 31 } as unknown } = {}) {
  const cancel = refundTool({ name: "cancel", schema: z.object({ id: z.number() }) });
  const refund = refundTool({ execute: () => result });
  const desk = await openDesk(
    { undo, approval: { approvers: [LEADS] }, ...settings },
    { refund, tools: [cancel], others: { cancel: policy } },
  );
  await desk.alice.say("run refund order=7", { channel: "dm" });
  if (desk.waiting().length > 0) await desk.bob.press("Approve");
  const finished = () => desk.chat.messages.find(({ kind }) => kind === "approval");
  return { ...desk, cancel, finished };
}

describe("undo", () => {
  it("is a write under its own policy, and happens once", async () => {
    const { alice, bob, dan, cancel, card, finished } = await refunded(
      {},
      { policy: { approval: { approvers: [LEADS] } } },
    );
    const offer = finished();
    expect(offer).toMatchObject({
      buttons: ["Undo"],
      text: expect.stringMatching(/Done\. It can be undone until \d/),
    });
    expect(await dan.press("Undo")).toMatchObject([{ onlyFor: "Dan" }]);
    await alice.press("Undo");
    expect(await bob.press("Undo", { card: offer })).toMatchObject([
      { text: "Someone has already asked to undo that." },
    ]);
    expect(card("This undoes: refund (order: 7").buttons).not.toContain("Edit…");
    await bob.press("Approve");
    await bob.press("Undo", { card: offer });
    expect(cancel.runs).toEqual([{ id: 31 }]);
    expect(finished()).toMatchObject({
      buttons: [],
      text: expect.stringContaining("Undone at <@Alice>'s request."),
    });
  });

  it("is offered again if it is denied, until its time is up", async () => {
    const { alice, cancel, finished } = await refunded({ undo: { ...undo, within: "10m" } });
    await alice.press("Undo");
    await alice.press("Deny");
    skipAhead(601_000);
    expect(await alice.press("Undo")).toContainEqual(
      expect.objectContaining({ text: expect.stringContaining("time for it has passed") }),
    );
    expect(finished().buttons).toEqual([]);
    expect(cancel.runs).toEqual([]);
  });

  it("is asked and answered in the approvers' channel if pressed there, and the requester is told", async () => {
    const { bob, chat, card } = await refunded({
      approval: { approvers: [LEADS], channel: APPROVERS_CHANNEL },
    });
    await bob.press("Undo");
    expect(card().channel).toBe(APPROVERS_CHANNEL);
    await bob.press("Approve");
    expect(chat.messages.findLast(({ channel }) => channel === "dm").text).toContain(
      "Undone at Bob's request",
    );
  });

  it("has a card of its own for a write that needed none", async () => {
    const { alice, cancel } = await refunded(
      { approval: "never" },
      { policy: { approval: "never" }, result: 'HTTP 201 Created\n{"id": 5}' },
    );
    await alice.press("Undo");
    expect(cancel.runs).toEqual([{ id: 5 }]);
  });

  it("is not offered, and the card says why, if the result lacks what it needs", async () => {
    const { finished } = await refunded({}, { result: "Refunded." });
    expect(finished()).toMatchObject({ buttons: [], text: expect.stringContaining("there is no result.id") });
  });
});
