import { afterEach, describe, expect, it, vi } from "vitest";
import { AMBIGUOUS_VOTE } from "../../src/agent/approvals/typed-votes.js";
import { ownAccounts, PASTED, SECRET } from "../support/own-accounts.js";
import { allText, call, lastText, PLATFORMS, stage, until } from "../support/scene.js";
import type { Spot } from "../support/workplace.js";

const ANSWER = `You have ${SECRET}.`;
afterEach(() => vi.useRealTimers());

async function stageAccounts<Platform extends "slack" | "discord">(
  platform: Platform,
  { needsSignIn = false, yaml = "" } = {},
) {
  const { toolSource } = ownAccounts({ needsSignIn });
  const scene = await stage({ platform, toolSource, yaml });
  const dm = (): Promise<Spot> => until(() => scene.chat.dmOf(scene.alice) ?? expect.fail("There is no DM."));
  /** Alice finds the answer in her DM alone, and shares it. */
  async function share(thread: Spot) {
    const answer = await scene.card(await dm(), "Share", ANSWER);
    await scene.see(thread, "answer you privately");
    expect(scene.texts(thread).join()).not.toContain(SECRET);
    await scene.chat.click(scene.alice, answer, "Share");
    expect((await scene.see(thread, ANSWER)).text).toContain("Shared by");
    expect((await scene.see(await dm(), "Shared.")).buttons).toEqual([]);
    return answer;
  }
  return { ...scene, dm, share };
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("a sign-in, a form, a question, an approval, a checklist and a file all work in the DM, and Share posts once", async () => {
    const scene = await stageAccounts(platform, { needsSignIn: true });
    const { chat, alice } = scene;
    const steps = [
      { id: "a", purpose: `Close ${SECRET}`, tool: "tracker__close_issue", args: { id: SECRET } },
    ];
    scene.script(
      call("tracker__file_report"),
      call("ask_user", { question: `Close ${SECRET}?`, options: ["Yes", "No"] }),
      call("plan", { title: "Tidy up", steps }),
      call("attach_file", { name: "mine.txt", text: SECRET }),
      ANSWER,
    );
    const thread = await chat.mention(alice, scene.support, "file my report");
    const dm = await scene.dm();
    const signIn = await scene.card(dm, "Paste address…");
    expect(signIn.text).toContain("https://tracker.example/authorize?state=one_use-link&scope=read");
    await chat.click(alice, signIn, "Paste address…", PASTED);
    await chat.click(alice, await scene.card(dm, "Answer…"), "Answer…", { Team: "Billing" });
    await chat.click(alice, await scene.card(dm, "Yes"), "Yes");
    await chat.click(alice, await scene.card(dm), "Approve");
    const answer = await scene.share(thread);

    expect(allText(scene.ai.requests.at(-1))).toContain("filed under Billing");
    await until(() => {
      const sent = chat.messages(dm);
      expect(sent.flatMap(({ steps = [] }) => steps)).toEqual([{ title: `Close ${SECRET}`, status: "done" }]);
      expect(sent.flatMap(({ files }) => files)).toMatchObject([{ name: "mine.txt", text: SECRET }]);
    });
    await chat.click(alice, answer, "Share");
    await scene.whispered(alice, "That has been shared");
    expect(chat.messages(thread)).toHaveLength(2);
  });

  it("a long answer has Share on its last part, and is shared whole", async () => {
    const scene = await stageAccounts(platform);
    const lines = Array.from(
      { length: platform === "slack" ? 150 : 30 },
      (_, at) => `L${at}: ${"word ".repeat(20)}`,
    );
    scene.script(call("tracker__my_issues"), [...lines, ANSWER].join("\n\n"));
    const thread = await scene.chat.mention(scene.alice, scene.support, "list mine");
    const dm = await scene.dm();
    const last = await scene.card(dm, "Share");
    expect(scene.chat.messages(dm).length).toBeGreaterThan(1);
    expect(scene.chat.messages(dm).filter(({ buttons }) => buttons.length > 0)).toEqual([last]);
    await scene.chat.click(scene.alice, last, "Share");
    await Promise.all([scene.see(thread, ANSWER), scene.see(dm, "Shared.")]);
    for (const spot of [dm, thread])
      expect(scene.texts(spot).join().match(/L\d+:/g)).toHaveLength(lines.length);
  });

  it("the DM's own conversation goes on as it was", async () => {
    const scene = await stageAccounts(platform);
    const { chat, alice } = scene;
    scene.script(
      call("ask_user", { question: "Which colour?" }),
      call("tracker__my_issues"),
      ANSWER,
      "Blue it is.",
    );
    const dm = await chat.dm(alice, "paint it");
    await scene.card(dm, "Answer…");
    const thread = await chat.mention(alice, scene.support, "list mine");
    await scene.card(await scene.dm(), "Share");
    await chat.dm(alice, "blue");
    await scene.see(dm, "Blue it is.");
    expect(lastText(scene.ai.requests[3] ?? expect.fail())).toContain("blue");
    expect(allText(scene.ai.requests[3])).not.toMatch(/zebra|list mine/);
    await scene.share(thread);
  });

  it("a scheduled task answers its creator, who can share it under the announcement", async () => {
    const scene = await stageAccounts(platform);
    const at = Date.now() + 3_600_000;
    const task = { text: "list mine", kind: "task", at: new Date(at).toISOString() };
    scene.script(call("schedule", task), "Will do.", call("tracker__my_issues"), ANSWER);
    const asked = await scene.chat.mention(scene.alice, scene.support, "list mine in an hour");
    await scene.see(asked, "Will do.");
    await scene.stop();
    vi.useFakeTimers({ toFake: ["Date"], now: at + 1000, shouldAdvanceTime: true });
    await scene.restart();
    await scene.share(scene.chat.threadUnder(await scene.see({ channel: scene.support }, "Scheduled by")));
  });

  it("with DMs closed, the thread is told how to open them and gets nothing else", async () => {
    const scene = await stageAccounts(platform);
    scene.chat.closeDms(scene.alice);
    scene.script(call("tracker__my_issues"), ANSWER);
    const thread = await scene.chat.mention(scene.alice, scene.support, "list mine");
    await scene.see(thread, "Allow direct messages");
    expect(JSON.stringify([scene.texts(thread), scene.logs])).not.toContain(SECRET);
  });
});

it("on Discord, Share posts in a private thread and as an inline reply", async () => {
  const scene = await stageAccounts("discord", { yaml: "channels: {ops: {replies: inline}}" });
  const { chat, alice } = scene;
  for (const spot of [chat.startPrivateThread(alice, scene.support), { channel: scene.ops }]) {
    scene.script(call("tracker__my_issues"), ANSWER);
    await chat.say(alice, spot, "list mine", { mention: true });
    await scene.share(spot);
    await until(() => expect(chat.messages(chat.openDm(alice)).at(-1)?.buttons).toEqual([]));
  }
  expect(scene.texts({ channel: scene.support })).toEqual([]);
});

it("a word typed in the DM under a channel's card does not approve the DM's own", async () => {
  const scene = await stageAccounts("discord");
  const { chat, alice } = scene;
  const dm = await chat.dm(alice, "run tracker__close_issue id=own");
  await scene.card(dm, "Approve", "own");
  scene.script(call("tracker__my_issues"), call("tracker__close_issue", { id: SECRET }));
  await chat.mention(alice, scene.support, "close mine");
  await scene.card(dm, "Approve", SECRET);
  await chat.dm(alice, "approve");
  await scene.see(dm, AMBIGUOUS_VOTE.slice(0, 20));
  await scene.card(dm, "Approve", "own");
});

it("a channel that opts out is answered in the open, but a sign-in link is not", async () => {
  const yaml = "channels: {support: {privateAnswers: false}}";
  const scene = await stageAccounts("slack", { needsSignIn: true, yaml });
  scene.script(call("tracker__my_issues"), ANSWER);
  const thread = await scene.chat.mention(scene.alice, scene.support, "list mine");
  const signIn = await scene.card(await scene.dm(), "Paste address…");
  await scene.chat.click(scene.alice, signIn, "Paste address…", PASTED);
  expect((await scene.see(thread, ANSWER)).buttons).toEqual([]);
  expect(scene.texts(thread).join()).not.toContain("tracker.example");
});
