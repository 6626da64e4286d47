import { expect, it } from "vitest";
import { ownAccounts, PASTED, SECRET } from "../../support/own-accounts.js";
import { call, until } from "../../support/scene.js";
import { CONSOLE, type Item, stageWeb } from "./support.js";

const ANSWER = `You have ${SECRET}.`;
const PRIVATE = /zebra|tracker\.example|one-use-code|Billing|Your accounts/;
const ALICES = { onlyFor: "web:alice", private: true };

it("gives a private turn's entries to its requester alone, until they share its answer", async () => {
  const scene = await stageWeb(ownAccounts({ needsSignIn: true }));
  const chat = scene.conversation("mine", "support");
  const at = (card: Item) =>
    `/api/conversations/mine/interactions/${card.interaction}?channel=support&wait=20`;
  const fill = async (card: Item, input: object) =>
    (await scene.ask(at(card), { person: "alice", action: "other", ...input })).body;
  const [own, bobs, nobodys] = await Promise.all(
    ["person=Alice", "person=bob", ""].map((query) => chat.follow({}, query)),
  );
  const steps = [{ id: "a", purpose: SECRET, tool: "tracker__close_issue", args: { id: SECRET } }];
  scene.script(
    call("tracker__file_report"),
    call("plan", { steps }),
    call("attach_file", { name: "a.txt", text: SECRET }),
    ANSWER,
  );

  const signIn = (await chat.say("alice", "file my report")).outcome;
  expect(signIn).toMatchObject({
    type: "question",
    markdown: expect.stringContaining("[Sign in]("),
    ...ALICES,
  });
  expect((await chat.read("person=web:alice")).waiting).toEqual([signIn]);
  expect((await chat.read("person=bob")).waiting).toEqual([]);
  const listed = async (person: string) => (await scene.ask(`/api/conversations?person=${person}`)).body;
  expect((await listed("alice")).conversations).toMatchObject([{ title: "file my report", waiting: 1 }]);
  expect((await listed("bob")).conversations).toMatchObject([{ title: "file my report", waiting: 0 }]);
  expect((await chat.answer("bob", signIn, "deny")).outcome.type).toBe("failed");
  expect((await fill(signIn, { values: { a: 1 } })).error.message).toContain("Send text");
  const renewed = (await chat.answer("alice", signIn, "again")).outcome;
  expect((await fill(signIn, { text: PASTED })).outcome.code).toBe("interaction_closed");

  const form = (await fill(renewed, { text: `${PASTED}${" ".repeat(2500)}` })).outcome;
  expect(form).toMatchObject({
    actions: [{ id: "other", form: { fields: [{ name: "team" }] } }, {}],
    ...ALICES,
  });
  expect((await fill(form, { values: { taem: "x" } })).error.message).toContain("no field taem. It has team");
  const approval = (await fill(form, { values: { team: "Billing" } })).outcome;
  expect(approval).toMatchObject({ type: "approval", ...ALICES });
  expect((await chat.edit("alice", approval, { id: "Billing", nope: 1 })).outcome.code).toBe("invalid_edit");
  expect((await scene.ask("/api/operator/approvals")).text).not.toMatch(PRIVATE);

  const { outcome, entries } = await chat.answer("alice", approval, "approve");
  expect(outcome).toMatchObject({ type: "completed", text: ANSWER, ...ALICES });
  const answer = entries.find(({ markdown }) => markdown === ANSWER) ?? expect.fail();
  expect(answer).toMatchObject({ type: "message", kind: "text", actions: [{ id: "share" }], ...ALICES });
  expect((await chat.say("alice", "accounts")).outcome.text).toContain("Your accounts");
  await chat.say("alice", "help");

  for (const [query, stream] of [
    ["person=bob", bobs],
    ["", nobodys],
  ] as const) {
    const read = await chat.read(query);
    expect(JSON.stringify(read)).not.toMatch(PRIVATE);
    expect(read.entries).toContainEqual(
      expect.objectContaining({ type: "completed", turn: outcome.turn, text: "" }),
    );
    expect(read.entries.findLast(({ type }) => type === "tool_call")).toMatchObject({
      tool: "tracker__file_report",
      state: "done",
    });
    await until(() => expect(stream?.events).toEqual(read.entries));
  }
  const all = (await chat.read("person=alice")).entries;
  await until(() => expect(own?.events).toEqual(all));
  const holders = all.filter((entry) => PRIVATE.test(JSON.stringify(entry)));
  expect(holders).toMatchObject(holders.map(() => ALICES));
  expect(holders.map(({ type }) => type)).toEqual(
    expect.arrayContaining(["plan", "file", "tool_call", "request"]),
  );

  expect((await chat.answer("bob", answer, "share")).outcome.code).toBe("not_an_approver");
  const shared = await chat.answer("alice", answer, "share");
  expect(shared.outcome).toMatchObject({ type: "completed", text: `Shared by <@web:alice>:\n\n${ANSWER}` });
  expect(shared.entries).toContainEqual(
    expect.objectContaining({ key: answer.key, footer: "Shared.", actions: [] }),
  );
  expect((await chat.read()).entries).toContainEqual(
    expect.objectContaining({ markdown: shared.outcome.text }),
  );
  expect((await chat.answer("alice", answer, "share")).outcome.code).toBe("interaction_closed");
  expect((await chat.read("person=a b")).error.message).toContain("person must be");
});

it("tells an approver that the turn waits or has ended, and nothing of what it says", async () => {
  const { toolSource, signedIn } = ownAccounts({ needsSignIn: true });
  const yaml = `${CONSOLE}tools: {tracker__close_issue: {approval: {approvers: ["web:bob"]}}}`;
  const scene = await stageWeb({ toolSource, yaml });
  const chat = scene.conversation("signed");
  const approve = async (id: string) =>
    chat.answer("bob", (await chat.say("alice", `run tracker__close_issue id=${id}`)).outcome, "approve");

  const waits = await approve("1");
  expect(waits.outcome.type).toBe("waiting");
  await chat.cancel("alice");
  signedIn.add("web:alice");
  const ended = await approve("2");
  expect(ended.outcome).toMatchObject({ type: "completed", text: "" });
  expect(JSON.stringify([waits, ended])).not.toMatch(PRIVATE);
});

it("keeps a private turn's card in an approvers' channel from the conversation's other readers", async () => {
  const scene = await stageWeb({
    ...ownAccounts(),
    yaml: ({ bob, ops }) =>
      `${CONSOLE}tools: {tracker__close_issue: {approval: {approvers: [${bob}], channel: ${ops}}}}`,
  });
  const chat = scene.conversation("routed");
  scene.script(call("tracker__my_issues"), call("tracker__close_issue", { id: SECRET }));
  expect((await chat.say("alice", "close mine")).outcome).toMatchObject({ routed: true, ...ALICES });
  expect(JSON.stringify(await chat.read())).not.toMatch(PRIVATE);
});
