import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { skipAhead } from "../support/desk.js";
import type { Asked } from "../support/openai/types.js";
import { redisServerPath, startRedis, type TestRedis, withClient } from "../support/redis.js";
import { call, type Deployment, lastText, PLATFORMS, stage, until } from "../support/scene.js";
import type { Seen } from "../support/workplace.js";
import { consent, KEY, openBrowser, secretOf, startCrm } from "../tools/mcp/crm.js";
import { listen } from "../tools/mcp/support.js";

type Scene = Awaited<ReturnType<typeof stage<(typeof PLATFORMS)[number]>>>;

const linkIn = ({ text }: Seen) => /http:\/\/[^\s)>|]+/.exec(text)?.[0] ?? expect.fail(`No link in ${text}`);
const dmOf = (scene: Scene, person: string) =>
  until(() => scene.chat.dmOf(person) ?? expect.fail("No DM yet"));
const linkCard = async (scene: Scene, person: string, text = "") =>
  scene.card(await dmOf(scene, person), "New link", text);

async function pasteSignIn(scene: Scene, person: string, as: string, text = "") {
  const card = await linkCard(scene, person, text);
  await scene.chat.click(person, card, "Paste address…", await consent(as, linkIn(card)));
}

/** Looks up deals, and repeats what it is given. */
function repeatDeals(asked: Asked) {
  return asked.messages.at(-1)?.role === "tool" ? `Found ${lastText(asked)}` : call("crm__my_deals");
}

/** Every key and value that Redis holds. */
const dump = (redis: TestRedis) =>
  withClient(redis, async (client) => {
    const readers: Record<string, (key: string) => Promise<unknown>> = {
      string: (key) => client.get(key),
      hash: (key) => client.hgetall(key),
      list: (key) => client.lrange(key, 0, -1),
      set: (key) => client.smembers(key),
      zset: (key) => client.call("zrange", key, 0, -1),
      stream: (key) => client.xrange(key, "-", "+"),
      none: async () => undefined,
    };
    const read = async (key: string) => [key, await readers[await client.type(key)](key)];
    return JSON.stringify(await Promise.all((await client.keys("*")).map(read)));
  });

/** All that Redis is sent, since a dump misses what was deleted again. */
async function record(redis: TestRedis) {
  const client = new Redis(redis.url);
  const monitor = await client.monitor();
  const sent: string[] = [];
  monitor.on("monitor", (_time, args: string[]) => sent.push(args.join(" ")));
  onTestFinished(() => [client, monitor].forEach((each) => void each.disconnect()));
  return sent;
}

const WAYS = PLATFORMS.flatMap((platform) =>
  (["callback", "paste"] as const).map((way) => ({ platform, way })),
);

describe.runIf(redisServerPath)("two people on two replicas", () => {
  it.each(WAYS)(
    "keep their accounts to themselves on $platform, by $way, across a restart",
    async ({ platform, way }) => {
      const [crm, redis] = await Promise.all([startCrm(), startRedis()]);
      onTestFinished(() => redis.close());
      const sent = await record(redis);
      // Nothing is sent to this address: the test is the load balancer, and picks a replica for each request.
      const publicUrl = (await listen(() => {})).origin;
      const env = {
        ERRAND_SECRET_KEY: KEY,
        REDIS_URL: redis.url,
        LOG_LEVEL: "debug",
        ...(way === "callback" && { PUBLIC_URL: publicUrl, PORT: "0" }),
      };
      const scene: Scene = await stage({
        platform,
        redis,
        env,
        files: { "mcp.json": JSON.stringify({ mcpServers: crm.servers }) },
      });
      const { chat, alice, bob, support, ai } = scene;
      const at = (replica: number, address: string) => {
        const listeners = scene.logs.filter(({ msg }) => msg === "listening").slice(-2);
        return address.replace(`${publicUrl}/`, String(listeners[replica]?.url));
      };
      await scene.addReplica();
      ai.respond = repeatDeals;

      const thread = await chat.mention(alice, support, "my deals");
      const alicesCard = await linkCard(scene, alice);
      await chat.say(bob, thread, "and mine", { mention: true });
      const bobsCard = await linkCard(scene, bob);
      const people = [
        { id: alice, name: "Alice", card: alicesCard, browser: openBrowser(), back: "" },
        { id: bob, name: "Bob", card: bobsCard, browser: openBrowser(), back: "" },
      ];
      for (const [index, person] of people.entries()) {
        let link = linkIn(person.card);
        if (way === "callback") {
          expect((await openBrowser().visit(at(index, link))).text).toMatch(
            new RegExp(`crm.*${person.name}.*on ${platform}`, "s"),
          );
          link = (await person.browser.goOn(at(1 - index, link))).headers.get("location") ?? "";
        }
        person.back = await consent(person.name, link);
      }

      await scene.restart();
      await scene.addReplica();
      if (way === "paste") {
        await chat.click(bob, bobsCard, "Paste address…", people[0].back);
        people[1].card = await linkCard(scene, bob, "someone else's link");
      }
      for (const [index, { id, name, card, browser, back }] of people.entries()) {
        if (way === "paste") await chat.click(id, card, "Paste address…", back);
        else
          expect((await browser.visit(at(index, back))).text).toMatch(
            new RegExp(`Signed in to crm.*${name}`, "s"),
          );
        await scene.card(await dmOf(scene, id), "Share", secretOf(name));
      }

      // Now with each other's finished request in the thread, and with tokens that must be refreshed.
      crm.expire();
      const requestsOf = [];
      for (const { id, name } of people) {
        const before = ai.requests.length;
        await chat.say(id, thread, "once more", { mention: true });
        const dm = await dmOf(scene, id);
        await until(() =>
          expect(scene.texts(dm).filter((text) => text.includes(secretOf(name)))).toHaveLength(2),
        );
        requestsOf.push(ai.requests.slice(before));
      }
      await chat.say(alice, thread, "accounts", { mention: true });
      await scene.whispered(alice, "signed in since");
      const stored = await dump(redis);
      await scene.stop();

      expect([crm.clients.size, crm.tokens.length, crm.sessions.size]).toEqual([1, 8, 0]);
      expect(stored).toMatch(/person:.*sealed/);
      const found = (secrets: string[], where: unknown) =>
        secrets.filter((secret) => JSON.stringify(where).includes(secret));
      const data = people.map(({ name }) => secretOf(name));
      const inPublic = [scene.texts(thread), scene.texts({ channel: support })];
      for (const where of [inPublic, scene.logs, stored, sent])
        expect(found([...data, ...crm.tokens, KEY], where)).toEqual([]);
      expect(
        found(
          people.map(({ card }) => linkIn(card)),
          [inPublic, scene.logs, stored, sent],
        ),
      ).toEqual([]);
      expect(
        found(
          crm.tokens,
          ai.requests.map(({ body }) => body),
        ),
      ).toEqual([]);
      for (const [index, { id }] of people.entries()) {
        const theirs = [
          scene.texts(await dmOf(scene, id)),
          chat.whispers(id),
          requestsOf[index].map(({ body }) => body),
        ];
        expect(found([...data, ...crm.tokens], theirs)).toEqual([data[index]]);
      }
      expect(ai.requests.filter(({ body }) => found(data, body).length > 1)).toEqual([]);
    },
  );
});

describe("whose account", () => {
  async function stageCrm(deployment: Deployment) {
    const crm = await startCrm({ listsToAnyone: true });
    const files = { "mcp.json": JSON.stringify({ mcpServers: crm.servers }) };
    const scene: Scene = await stage({ ...deployment, files, env: { ERRAND_SECRET_KEY: KEY } });
    scene.ai.respond = repeatDeals;
    for (const [person, name] of [
      [scene.alice, "Alice"],
      [scene.bob, "Bob"],
    ]) {
      const dm = await scene.chat.dm(person, "my deals");
      await pasteSignIn(scene, person, name);
      await scene.see(dm, secretOf(name));
    }
    return { crm, scene };
  }

  it("a write that another approves runs as its requester, who alone is asked for more scope", async () => {
    const { crm, scene } = await stageCrm({
      yaml: ({ bob }) => `tools: {crm__add_note: {approval: {approvers: [${bob}]}}}`,
    });
    scene.script(call("crm__add_note", { note: "call back" }), "Added it.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "note: call back");
    await scene.chat.click(scene.bob, await scene.card(thread), "Approve");
    await pasteSignIn(scene, scene.alice, "Alice", "It also needs: write");
    await scene.see(await dmOf(scene, scene.alice), "Added it.");
    expect(crm.notes).toEqual(["Alice: call back"]);
  });

  it("a schedule uses its creator's, and an app's request has none", async () => {
    const { scene } = await stageCrm({
      yaml: ({ bob }) => `admins: [${bob}]\nchannels: {ops: {listen: {app: Pager}}}`,
    });
    const { chat, alice, bob, ai } = scene;
    scene.script(call("crm__my_deals"), "I have no account.");
    await scene.see(await chat.appPost("Pager", scene.ops, "list the deals"), "I have no account.");
    expect(ai.requests.at(-1)?.tools.join()).not.toContain("crm__");
    expect(lastText(ai.requests.at(-1) as Asked)).toContain('There is no tool "crm__my_deals"');

    scene.script(call("schedule", { text: "list my deals", kind: "task", cron: "0 9 * * *" }), "Scheduled.");
    const thread = await chat.mention(alice, scene.support, "my deals, daily");
    await chat.click(bob, await scene.card(thread), "Approve");
    await scene.see(thread, "Scheduled.");
    await scene.stop();
    ai.respond = repeatDeals;
    skipAhead(25 * 3_600_000);
    await scene.restart();
    await scene.card(await dmOf(scene, alice), "Share", secretOf("Alice"));
  });
});

it("a wrong key stops the start, and the right one still works", async () => {
  const crm = await startCrm();
  const files = { "mcp.json": JSON.stringify({ mcpServers: crm.servers }) };
  const scene: Scene = await stage({ files, env: { ERRAND_SECRET_KEY: KEY } });
  scene.ai.respond = repeatDeals;
  const dm = await scene.chat.dm(scene.alice, "my deals");
  await linkCard(scene, scene.alice);
  const newKey = "n".repeat(32);
  await expect(scene.restart({ env: { ERRAND_SECRET_KEY: newKey } })).rejects.toThrow("Put that key back");
  await scene.restart({ env: { ERRAND_SECRET_KEY: `${newKey},${KEY}` } });
  await pasteSignIn(scene, scene.alice, "Alice");
  await scene.see(dm, secretOf("Alice"));
});
