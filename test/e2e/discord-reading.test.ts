import { expect, it } from "vitest";
import { allText, call, type lastText, stage, toolResults, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const HOUR_MS = 3_600_000;
const timesIn = (text: string, part: string) => text.split(part).length - 1;

it("catches up on 500 messages in 60 threads, with a fact in the oldest, and finds who is on call", async () => {
  const scene = await stage({ platform: "discord" });
  const { chat, alice, bob, carol, support } = scene;
  const start = Date.now() - 20 * HOUR_MS;
  let fact = "";
  for (let index = 0; index < 60; index += 1) {
    const at = index === 0 ? start - 500 * HOUR_MS : start + index * 600_000;
    const spot = {
      channel: support,
      thread: chat.write(bob, { channel: support }, `Topic ${index}`, { at }),
    };
    for (let reply = 0; reply < (index < 20 ? 8 : 7); reply += 1) {
      const isFact = index === 0 && reply === 3;
      const text = isFact ? "Alice must renew the Zurich lease by Friday." : `Noted, point ${reply}.`;
      const id = chat.write(carol, spot, text, { at: start + index * 600_000 + reply + 1 });
      if (isFact) fact = chat.linkTo(spot, id);
    }
    if (index % 2 === 0) chat.archive(spot.thread, { at: start + index * 600_000 + HOUR_MS });
  }
  let results: string[] = [];
  chat.setGroup("on-call", [carol]);
  chat.write(carol, { channel: scene.ops }, "morning");
  scene.script(
    call("read_history", { scope: "channel", since: "24h" }),
    call("find_person", { who: "the on-call lead" }),
    (asked) => {
      results = toolResults(asked);
      return "Renew the lease.";
    },
  );
  await scene.see(await chat.mention(alice, support, "catch me up"), "Renew the lease.");
  expect(results[0]).toContain(`Zurich lease by Friday." ${fact}`);
  expect(results[0]).toContain("Topic 59");
  expect(results[1]).toContain(carol);
});

it("answers a mention that is edited in once, and cancels what is deleted", async () => {
  const [lookUpBegun, refund] = [gate<AbortSignal>(), refundTool()];
  const lookup = lookupTool({ execute: (_, { signal }) => new Promise(() => lookUpBegun.open(signal)) });
  const scene = await stage({ platform: "discord", tools: [lookup, refund] });
  const { chat, alice, bob, support } = scene;
  const [top, bot] = [{ channel: support }, `<@${chat.botId}>`];
  scene.script("First answer.", "Second answer.", call("refund", { order: 1 }), call("lookup", { order: 2 }));

  const spot = { ...top, thread: chat.write(alice, top, "anyone?") };
  chat.editMessage(top, spot.thread, `${bot} anyone?`);
  await scene.see(spot, "First answer.");
  chat.editMessage(top, spot.thread, `${bot} anyone here?`);
  const aside = chat.write(bob, spot, "and me?");
  chat.editMessage(spot, aside, `${bot} and me?`);
  await scene.see(spot, "Second answer.");

  const request = chat.write(alice, spot, `${bot} refund order 1`);
  await scene.card(spot);
  chat.deleteMessage(spot, request);
  expect((await scene.see(spot, "the request was deleted")).buttons).toEqual([]);

  const { thread } = await chat.mention(alice, support, "look order 2 up");
  const signal = await lookUpBegun.opened;
  chat.deleteMessage(top, thread);
  await until(() => expect(signal.aborted).toBe(true));
  await scene.status(alice, spot);
  expect([refund.runs, scene.texts(top), scene.texts(spot).length]).toEqual([[], [], 4]);
});

it("gives the model what a message shows and replies to, once, and nothing that its writer may not share", async () => {
  const scene = await stage({ platform: "discord" });
  const { chat, ai, alice, bob, support, ops } = scene;
  const bot = `<@${chat.botId}>`;
  const hr = { channel: chat.addChannel("hr") };
  chat.restrictChannel(hr.channel, [alice]);
  const asked: Parameters<typeof lastText>[0][] = [];
  ai.respond = (request) => `Answer ${asked.push(request)}.`;

  const files = [{ name: "error.txt", mimeType: "text/plain", bytes: Buffer.from("E42") }];
  const spot = { channel: support, thread: chat.write(bob, { channel: support }, "It broke", { files }) };
  const replyTo = chat.write(bob, spot, "Try the blue cable");
  const links = [
    chat.linkTo({ channel: ops }, chat.write(bob, { channel: ops }, "Deploy is frozen")),
    chat.linkTo(hr, chat.write(alice, hr, "Salaries")),
  ];
  const id = chat.write(alice, spot, `${bot} why? ${links.join(" ")} https://example.com/status`, {
    replyTo,
  });
  chat.addPreview(spot, id, { type: "link", url: "https://example.com/status", title: "Major outage" });
  await scene.see(spot, "Answer 1.");
  const parts = ["blue cable", "Deploy is frozen", "Major outage", "/error.txt", "Salaries"];
  expect(parts.map((part) => timesIn(allText(asked[0]), part))).toEqual([1, 1, 1, 1, 0]);

  await scene.see(
    chat.forumPost(alice, chat.addChannel("help", "forum"), "Where is the VPN guide?", bot),
    "Answer 2.",
  );
  expect(asked[1]?.messages.at(-1)?.text).toContain("Where is the VPN guide?");

  const dm = chat.openDm(alice);
  const forwarded = {
    content: "Book A or book B",
    embeds: [],
    attachments: [],
    mentions: [],
    mention_roles: [],
  };
  chat.write(alice, dm, "", { extra: { message_snapshots: [{ message: forwarded }] } });
  const older = await scene.see(dm, "Answer 3.");
  expect(allText(asked[2])).toContain("Book A or book B");
  chat.write(alice, dm, "this one", { replyTo: older.id });
  await scene.see(dm, "Answer 4.");
  expect(asked[3]?.messages.at(-1)?.text).toMatch(/this one.*replies to this.*Answer 3\./s);
});

it("shows a slow request's work in one quiet message", async () => {
  const listed = gate<undefined>();
  const scene = await stage({ platform: "discord" });
  scene.chat.intercept = (route) => (route.endsWith("/threads/active") ? listed.opened : undefined);
  scene.script(call("read_history", { scope: "channel" }), "Found.");
  const spot = await scene.chat.mention(scene.alice, scene.support, "catch me up");
  await scene.see(spot, "running for");
  listed.open(undefined);
  await Promise.all([scene.see(spot, "Found."), scene.see(spot, "done")]);
  expect(scene.chat.messages(spot)).toMatchObject([
    { text: "- `read_history`: done", quiet: true, pings: [] },
    { text: "Found." },
  ]);
});
