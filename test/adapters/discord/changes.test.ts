import { expect } from "vitest";
import { card, present, test } from "./harness.js";

test("only a person's edit that mentions the bot is an event, and it is that message's", async ({
  office,
}) => {
  const { discord, intake, ann, general, lobby, heard, send, adapter, parcel } = office;
  const bot = `<@${discord.botId}>`;
  const [own = ""] = await send(lobby, { kind: "text", markdown: "Hello." });
  await adapter.edit(parcel(lobby, `${bot} is me`), own);
  discord.editMessage(lobby, discord.write(ann, lobby, "lunch"), "lunch?");
  const { thread: id } = await discord.mention(ann, general, "first");
  discord.addPreview(lobby, id, { title: "A page" });
  discord.editMessage(lobby, id, `${bot} second`);
  await expect.poll(() => intake.offered).toHaveLength(2);
  expect(intake.offered[1]).toMatchObject({
    ...(await heard("first")),
    text: "second",
    edited: true,
    address: { thread: id },
  });
});

test("a deletion is retracted where its request would be, and idle talk costs no store call", async ({
  office,
}) => {
  const { discord, intake, ann, general, lobby, heard } = office;
  const expectRetracted = async (...expected: object[]) => {
    await expect.poll(() => intake.retractions).toEqual(expected);
    intake.retractions.length = 0;
  };
  const { thread } = await discord.mention(ann, general, "hi");
  const spot = { channel: general, thread };
  const followUp = discord.write(ann, spot, "more");
  await heard("more");
  discord.deleteMessage(spot, followUp);
  await expectRetracted({ ...spot, id: followUp });
  discord.purge(lobby, [discord.write(ann, lobby, "talk"), discord.write(undefined, lobby, "alert"), thread]);
  await expectRetracted({ ...spot, id: thread });
  discord.deleteMessage(lobby, discord.write(ann, lobby, "talk"));
  discord.deleteChannel(thread);
  await expectRetracted(spot);

  for (const flat of [discord.openDm(ann), { channel: discord.addChannel("inline") }]) {
    const id = discord.write(ann, flat, `<@${discord.botId}> oops`);
    discord.deleteMessage(flat, id);
    await expectRetracted({ ...flat, id });
  }
  intake.down = true;
  discord.deleteChannel(general);
  await expect.poll(() => intake.refusals).toBeGreaterThan(0);
  intake.down = false;
  await expectRetracted({ channel: general });
});

test("polls, stickers, voice messages, descriptions, times and commands read as text", async ({ office }) => {
  const { discord, intake, ann } = office;
  const file = { id: "1", size: 1, url: "https://cdn.discordapp.com/a" };
  const extra = {
    poll: {
      question: { text: "When?" },
      answers: ["Mon", "Tue"].map((text, answer_id) => ({ answer_id, poll_media: { text } })),
      results: { is_finalized: false, answer_counts: [{ id: 1, count: 2 }] },
    },
    sticker_items: [{ id: "2", name: "Wave" }],
    attachments: [
      { ...file, filename: "voice-message.ogg", waveform: "AAA=", duration_secs: 12.2 },
      { ...file, filename: "a.png", description: "A red graph" },
    ],
  };
  discord.write(ann, discord.openDm(ann), "by <t:1800000000:R>, see </errand help:123>", { extra });
  await expect
    .poll(() => intake.texts[0]?.split("\n"))
    .toEqual([
      "by 2027-01-15T08:00:00Z, see /errand help",
      "[poll: When?]",
      "- Mon (0 votes)",
      "- Tue (2 votes)",
      "[sticker: Wave]",
      "[voice message of 12 seconds; Discord gives no transcript]",
      "[description of a.png: A red graph]",
    ]);
});

test("a reply quotes a notice, and not a question that waits, which may hold a sign-in link", async ({
  office,
}) => {
  const { discord, ann, heard, send } = office;
  const dm = { platform: "discord", ...discord.openDm(ann) };
  await send(dm, { kind: "notice", markdown: "Reminder: call Bob." });
  await send(dm, card({ kind: "question" }));
  for (const { id } of discord.messages(dm)) discord.write(ann, dm, id, { replyTo: id });
  const replies = await Promise.all(discord.messages(dm).map(({ id }) => heard(id)));
  expect(replies.map(({ repliedTo }) => repliedTo?.text)).toEqual(["Reminder: call Bob.", undefined]);
});

test("a timeline is small and silent, and only a failed step looks failed", async ({ office }) => {
  const { discord, ann, lobby, send } = office;
  const markdown = `- \`lookup\`: done\n- \`fetch\`: running (@everyone <@${ann}>)`;
  await send(lobby, { kind: "notice", markdown, isTimeline: true });
  await send(lobby, { kind: "notice", markdown: "I couldn't reach the model." });
  const statuses = ["pending", "running", "waiting", "done", "skipped"] as const;
  await send(lobby, {
    kind: "plan",
    title: "Fix",
    markdown: "",
    steps: statuses.map((status) => ({ id: status, title: status, status })),
  });
  const [timeline, error, plan] = discord.messages(lobby);
  expect(timeline).toMatchObject({ text: markdown, quiet: true, pings: [] });
  expect(present(error).quiet).toBeUndefined();
  expect(plan?.steps?.map(({ status }) => status)).toEqual(statuses);
});
