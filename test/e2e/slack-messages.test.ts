import { expect, it } from "vitest";
import { allText, call, stage, until } from "../support/scene.js";
import { FIRST_MANIFEST, MANIFEST } from "../support/slack/manifest.js";
import { refundTool } from "../support/tools.js";

const file = (name: string, mimeType: string, text: string) => ({ name, mimeType, bytes: Buffer.from(text) });

async function listening(options: Parameters<typeof stage<"slack">>[0] = {}) {
  const scene = await stage(options);
  const prompts: string[] = [];
  scene.ai.respond = (asked) => `Answer ${prompts.push(allText(asked))}.`;
  return { ...scene, prompts, bot: `<@${scene.chat.botUser}>` };
}

it("Edits: a mention that is edited in is answered once, however often the message then changes", async () => {
  const { chat, alice, support, bot, see, status, prompts } = await listening();
  const spot = await chat.startThread(alice, support, "is it up?");
  chat.editMessage(support, spot.thread ?? "", `${bot} is it up?`);
  await see(spot, "Answer 1.");
  chat.editMessage(support, spot.thread ?? "", `${bot} is it up yet?`);
  chat.unfurl(support, spot.thread ?? "", [{ title: "Status" }]);
  await status(alice, spot);
  expect(prompts).toEqual([expect.stringContaining("is it up?")]);
});

it("Deletions: a deleted request is cancelled with its card, and no answer lands", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [refund] });
  const { chat, alice, support } = scene;
  const deleteAndWait = async () => {
    chat.retractMessage(support, working.thread ?? "");
    await until(() => expect(JSON.stringify(scene.logs)).toContain('"deleted"'));
    return "Too late.";
  };
  scene.script(deleteAndWait, call("refund", { order: 1 }), call("refund", { order: 2 }));
  const working = await chat.mention(alice, support, "think");
  await until(() => expect(JSON.stringify(scene.logs)).toContain('"deleted"'));

  const thread = await chat.mention(alice, support, "refund 1");
  await scene.card(thread);
  chat.retractMessage(support, thread.thread ?? "");
  expect((await scene.see(thread, "the request was deleted")).buttons).toEqual([]);

  const dm = await chat.dm(alice, "refund 2");
  await scene.card(dm);
  chat.retractMessage(dm.channel, chat.latestThread(dm) ?? "");
  await scene.see(dm, "the request was deleted");
  expect([refund.runs, scene.texts(working), scene.texts({ channel: support })]).toEqual([[], [], []]);
});

it("Content outside the text: a late preview, an earlier file and a clip's transcript reach the model", async () => {
  const { chat, alice, bob, support, ops, bot, see, prompts } = await listening();
  const link = "https://acme.slack.com/archives/C1/p1700000000000000";
  const linking = await chat.mention(alice, support, `what does ${link} mean?`);
  chat.unfurl(support, linking.thread ?? "", [
    { is_msg_unfurl: true, author_id: bob, from_url: link, text: "Freeze on Friday" },
  ]);

  const files = [chat.addFile(file("trace.txt", "text/plain", "E_DISK"))];
  const earlier = {
    channel: ops,
    thread: chat.postRaw(bob, { channel: ops }, "", { subtype: "file_share", files }),
  };
  await chat.say(alice, earlier, "why?", { mention: true });

  const captions = "WEBVTT\n\n00:00.000 --> 00:02.000\n- Book the\n\n00:02.000 --> 00:04.000\n- blue room.\n";
  const vtt = chat.addFile(file("clip.vtt", "text/vtt", captions)).url_private;
  const clip = chat.addFile(file("clip.m4a", "audio/mp4", "…"), {
    subtype: "slack_audio",
    transcription: { status: "processing" },
  });
  const spoken = {
    channel: ops,
    thread: chat.postRaw(bob, { channel: ops }, bot, { subtype: "file_share", files: [clip] }),
  };
  await until(() => expect(chat.calls("files.info")).toBeGreaterThan(0));
  const transcription = { status: "complete", preview: { content: "Book the", has_more: true } };
  chat.changeFile(clip.id, { extra: { vtt, transcription } });

  for (const spot of [linking, earlier, spoken]) await see(spot, "Answer");
  for (const wanted of [
    /from="Bob.*Freeze on Friday/s,
    /attachments="\w+\/trace.txt"/,
    /said in a clip: Book the blue room\./,
  ]) {
    expect(prompts).toContainEqual(expect.stringMatching(wanted));
  }
});

it("What a reply points at: going back to a DM's thread quotes its answer, and going on costs no call", async () => {
  const { chat, alice, see, prompts } = await listening();
  const dm = await chat.dm(alice, "flights to Oslo?");
  const first = { ...dm, thread: chat.latestThread(dm) };
  await see(dm, "Answer 1.");
  await chat.say(alice, first, "thanks");
  await see(dm, "Answer 2.");
  await chat.dm(alice, "hotels in Rome?");
  await see(dm, "Answer 3.");
  expect(chat.calls("conversations.replies")).toBe(0);
  await chat.say(alice, first, "book B");
  await see(dm, "Answer 4.");
  expect(prompts.at(-1)).toMatch(/book B.*replies to this[^<]*Answer 2\./s);
});

it("What a reply points at: a colleague answers a DM that Errand sent for someone else", async () => {
  const scene = await stage();
  const { chat, alice, bob, support } = scene;
  scene.script(call("post_message", { to: `<@${bob}>`, text: "Is Friday good?" }), "Sent.", (asked) =>
    /replies to this[^<]*Is Friday good/s.test(allText(asked)) ? "Friday it is." : "Is what good?",
  );
  const thread = await chat.mention(alice, support, "ask Bob");
  await chat.click(alice, await scene.card(thread), "Approve");
  await scene.see(thread, "Sent.");
  const dm = chat.openTab(bob, "home");
  await chat.say(bob, chat.threadUnder(await scene.see(dm, "Is Friday good?")), "that works");
  await scene.see(dm, "Friday it is.");
});

it("People taken for apps: a post through a user token is answered but decides nothing, and a bot's is not", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [refund] });
  const { chat, alice, support } = scene;
  const zap = chat.app("Zap");
  const via = { bot_id: zap.id, app_id: zap.app_id, bot_profile: zap };
  const zapsBot = chat.addPerson("Zap");
  chat.changePerson(zapsBot, { is_bot: true });
  scene.script(call("refund", { order: 1 }));
  const mention = `<@${chat.botUser}> refund 1`;
  const thread = { channel: support, thread: chat.postRaw(alice, { channel: support }, mention, via) };
  chat.postRaw(zapsBot, thread, mention, via);
  await scene.card(thread);
  chat.postRaw(alice, thread, "approve", via);
  await scene.whispered(alice, "came through Zap");
  expect([refund.runs.length, scene.texts(thread).length]).toEqual([0, 1]);
});

it("Group DMs: they are answered while a channel is blocked by name, with mpim:read or without", async () => {
  const { chat, alice, see } = await listening({ yaml: "access: {block: {channels: [random]}}" });
  for (const manifest of [MANIFEST, FIRST_MANIFEST]) {
    chat.install(manifest);
    await see(await chat.mention(alice, chat.addChannel("mpdm-alice--bob-1", "mpim"), "hi"), "Answer");
  }
});
