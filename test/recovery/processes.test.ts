import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, it, type TestContext, vi } from "vitest";
import { copyBuild } from "../chaos/build.js";
import { createLedger } from "../chaos/ledger.js";
import { Replica, senderOf } from "../chaos/replica.js";
import { startDiscord } from "../support/discord/index.js";
import { startOpenAI } from "../support/openai/index.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import { startSlack } from "../support/slack/index.js";

const until = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 45_000, interval: 20 });

/** Replica a runs alone at first, so that it has all the work. */
async function deploy({ onTestFinished, expect }: TestContext) {
  const folder = await mkdtemp(join(tmpdir(), "errand-processes-"));
  const botFolder = join(folder, "bot");
  await mkdir(botFolder);
  const [command, ledger, slack, discord, ai, redis] = await Promise.all([
    copyBuild(join(folder, "build")),
    createLedger(botFolder),
    startSlack(),
    startDiscord(),
    startOpenAI(),
    startRedis(),
  ]);
  const replicas: Replica[] = [];
  onTestFinished(async () => {
    await Promise.all(replicas.map((replica) => replica.kill()));
    await Promise.all([slack.close(), discord.close(), ai.close(), redis.close()]);
    await rm(folder, { recursive: true, force: true });
    expect([...slack.violations, ...discord.violations, ...ai.violations]).toEqual([]);
  });

  async function start(name: string) {
    const env = { ...slack.env, ...discord.env, ...ai.env, REDIS_URL: redis.url };
    const replica = new Replica(command, botFolder, name, env);
    replicas.push(replica);
    await replica.ready;
    return replica;
  }
  const cast = [slack, discord].map((chat) => ({
    chat,
    alice: chat.addPerson("Alice"),
    channel: chat.addChannel("support"),
  }));
  return { ledger, ai, cast, start, first: await start("a") };
}

describe.skipIf(!redisServerPath).concurrent("the built command", { timeout: 180_000 }, () => {
  it("on SIGTERM, lets a started write finish and hands the rest over", async (context) => {
    const { expect } = context;
    const { ledger, ai, cast, start, first } = await deploy(context);
    const [{ chat, alice, channel }] = cast;
    const asked: string[] = [];
    ai.respond = (request) => {
      const last = request.messages.at(-1);
      const topic = last?.role === "tool" ? last.text : last?.text.match(/refund order|tell a story/)?.[0];
      asked.push(`${senderOf(request)}: ${topic}`);
      if (topic === "refund order") return { calls: [{ name: "refund", args: { order: 1, amount: 80 } }] };
      return senderOf(request) === "a" ? { end: "stall" } : `Answer to: ${topic}`;
    };
    await writeFile(ledger.holdFile, "");
    const refund = await chat.mention(alice, channel, "refund order 1");
    await until(() => expect(chat.messages(refund)[0]?.buttons).toContain("Approve"));
    await chat.click(alice, chat.messages(refund)[0], "Approve");
    await until(() => expect(ledger.entries()).toHaveLength(1));
    const story = await chat.mention(alice, chat.addChannel("stories"), "tell a story");
    await until(() => expect(asked).toContain("a: tell a story"));

    await start("b");
    first.signal("SIGTERM");
    const texts = (spot) => chat.messages(spot).map(({ text }) => text);
    await until(() => expect(texts(story)).toEqual(["Answer to: tell a story"]));
    await rm(ledger.holdFile);
    expect(await first.exited).toBe(0);

    await until(() =>
      expect(texts(refund)).toContainEqual(
        expect.stringMatching(/^Answer to: Paid out 80\n<note>\nApproved by/),
      ),
    );
    expect(ledger.entries()).toHaveLength(1);
    expect(asked).toEqual([
      "a: refund order",
      "a: tell a story",
      "b: tell a story",
      expect.stringMatching(/^b: Paid out 80\n<note>/),
    ]);
  });

  it("after kill -9 in mid-stream, ends with one whole reply on each platform", async (context) => {
    const { expect } = context;
    const { ai, cast, start, first } = await deploy(context);
    ai.respond = (request) =>
      senderOf(request) === "a" ? { text: "Once upon a time there was ", end: "stall" } : "A whole story.";
    const spots = await Promise.all(
      cast.map(({ chat, alice, channel }) => chat.mention(alice, channel, "tell a story")),
    );
    const shown = () => cast.map(({ chat }, index) => chat.messages(spots[index]));
    const half = { text: expect.stringContaining("Once upon a time") };
    await until(() => expect(shown()).toMatchObject([[{ ...half, streaming: true }], [half]]));

    await first.kill();
    await start("b");
    const whole = [{ text: "A whole story.", streaming: false }];
    await until(() => expect(shown()).toMatchObject([whole, whole]));
  });
});
