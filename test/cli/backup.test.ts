import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as library from "errand";
import { describe, expect, it, onTestFinished } from "vitest";
import { openBackend } from "../../src/app/open-backend.js";
import { Keyring } from "../../src/util/keyring.js";
import { clockVariables, restoreClock, setClock } from "../released/clock.js";
import { startCrm } from "../released/crm.js";
import { loadRedis, loadSqlite } from "../released/dumps.js";
import { ALICE, BOB, CAROL, startStage, writeBotFolder, writeFiles } from "../released/stage.js";
import { closedAfterTest, HOUR, ID, recordingLog, save } from "../store/fixtures.js";
import { redisServerPath, startRedis, startRedisCluster } from "../support/redis.js";
import { botFolder, errand } from "./command.js";

type Place = { folder: string; redisUrl?: string };

const run = ({ folder, redisUrl }: Place, ...args: string[]) =>
  errand(folder, args, { env: { ...clockVariables(), REDIS_URL: redisUrl } }).ended;
const audienceOf = (origin: string) => hash("sha256", JSON.stringify([`${origin}/mcp`, ""])).slice(0, 32);

async function move(from: Place, to: Place) {
  const file = join(botFolder(), "bot.jsonl.gz");
  const exported = await run(from, "export", file);
  expect(exported).toMatchObject({ status: 0, stderr: "", stdout: expect.stringContaining("do not start") });
  const imported = await run(to, "import", file);
  expect(imported).toMatchObject({ status: 0, stderr: expect.stringContaining("Never run both copies") });
  expect(imported.stdout.split(": ")[1]).toBe(exported.stdout.match(/: (.*\n)/)?.[1]);
}

describe("errand export and errand import", () => {
  it.skipIf(!redisServerPath).each(["sqlite", "redis"])(
    "move what the release left in %s to the other store and back, and its work is finished",
    async (store) => {
      const read = (name: string) =>
        readFileSync(new URL(`../released/format-1/${store}/${name}`, import.meta.url), "utf8");
      const released = JSON.parse(read("outside.json"));
      const stoppedAt = Date.parse(released.stoppedAt);
      const redis = closedAfterTest(await (store === "sqlite" ? startRedisCluster() : startRedis()));
      const crm = closedAfterTest(await startCrm("new"));
      setClock(stoppedAt + HOUR);
      onTestFinished(restoreClock);

      const urls =
        store === "sqlite" ? [undefined, redis.url, undefined] : [redis.url, undefined, `${redis.url}/1`];
      const [first, second, third] = urls.map((redisUrl) => ({ folder: botFolder(), redisUrl }));
      const local = (text: string) =>
        text
          .replaceAll(released.crm, crm.origin)
          .replaceAll(audienceOf(released.crm), audienceOf(crm.origin));
      writeFiles(first.folder, JSON.parse(local(JSON.stringify(released.files))));
      mkdirSync(join(first.folder, "data"), { recursive: true });
      if (first.redisUrl) await loadRedis(first.redisUrl, local(read("keys.jsonl")));
      else loadSqlite(join(first.folder, "data", "errand.db"), read("errand.sql"));

      let stage: Awaited<ReturnType<typeof startStage>>;
      const start = async (place: Place) => {
        writeBotFolder(place.folder, crm.url);
        stage = await startStage(library, {
          ...place,
          messages: released.messages,
          settings: { http: { console: true } },
        });
        onTestFinished(stage.stop);
      };
      const texts = (channel: string) => stage.shown(channel).map(({ markdown }) => markdown);
      const answer = async (channel: string, text: string) => {
        await stage.say(ALICE, channel, text);
        return texts(channel).at(-1);
      };
      const health = () => stage.api("operator/health");
      const approvals = async () => (await stage.api("operator/approvals")).approvals;
      const expectKnowledge = async () => {
        await expect
          .poll(health)
          .toMatchObject({ documents: { count: 1, indexing: false }, mcp: [{ state: "ready" }] });
        expect(await answer("search", "run search_knowledge query=sencha")).toMatch(/tea\.md.*one minute/s);
        expect(await answer("crm", "run crm__customer")).toContain("Ada Lovelace");
        await stage.say(BOB, "facts", "When do we close?", { thread: "2" });
        expect(JSON.stringify(stage.requests.at(-1))).toContain("The shop closes at six.");
      };

      await move(first, second);
      await start(second);
      expect(await approvals()).toHaveLength(9);
      await expect.poll(() => texts("unsent")).toEqual(["We open at nine."]);
      await expect.poll(() => texts("unread")).toEqual([expect.stringContaining("check 10: ok")]);
      await stage.press(BOB, "quorum", "Approve");
      expect(stage.runs).toMatchObject([{ tool: "check" }]);
      await stage.press(CAROL, "quorum", "Approve");
      expect(stage.runs).toMatchObject([{ tool: "check" }, { tool: "refund", order: 1 }]);
      expect(await approvals()).toHaveLength(8);
      expect(await answer("document", "usage")).toMatch(/channel\D*200\b/i);
      await expectKnowledge();
      // Today's card, with today's claims.
      await stage.say(ALICE, "today", "run refund order=11");
      await stage.press(BOB, "today", "Approve");
      expect(stage.errors).toEqual([]);
      await stage.stop();

      await move(second, third);
      await start(third);
      await stage.press(CAROL, "today", "Approve");
      expect(stage.runs).toMatchObject([{ tool: "refund", order: 11 }]);
      const { records } = await stage.api("operator/audit");
      expect(records[0]).toMatchObject({ channel: "today", outcome: "ok", approvers: [BOB, CAROL] });
      expect(records.slice(-released.audit.length)).toMatchObject(released.audit);
      expect(await answer("again", "run refund order=1")).toContain("an identical call already ran");
      await expectKnowledge();
      const reminders = () => texts("schedule").filter((text) => text.includes("Water the"));
      expect(reminders()).toEqual([]);
      setClock(stoppedAt + 5 * HOUR);
      await expect.poll(reminders).toHaveLength(1);
      expect(stage.errors).toEqual([]);
    },
  );

  it("restore a running bot's backup only when told to, and a damaged one never", async () => {
    const [from, to] = [{ folder: botFolder() }, { folder: botFolder() }];
    const open = async ({ folder }: Place, user: "bot" | "chat") =>
      closedAfterTest(await openBackend({ folder, redisUrl: undefined, user, log: recordingLog() })).store;
    const sealed = new Keyring(["k".repeat(32)]).seal("private", ID);
    await save(await open(from, "bot"), { state: sealed });
    await save(await open(from, "chat"), { state: "trial" });
    const file = join(from.folder, "backup.jsonl");
    expect(await run(from, "export", file)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("is running"),
    });

    writeFileSync(`${file}.cut`, readFileSync(file).subarray(0, -10));
    expect(
      await Promise.all([run(to, "import", file), run(to, "import", "--accept-repeats", `${file}.cut`)]),
    ).toMatchObject([
      { status: 1, stderr: expect.stringContaining("add --accept-repeats") },
      { status: 1, stderr: expect.stringContaining("is cut short") },
    ]);
    expect(existsSync(join(to.folder, "data"))).toBe(false);

    expect(await run(to, "import", "--accept-repeats", file)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("lacks the key to 1 encrypted value"),
    });
    expect((await (await open(to, "bot")).load(ID)).state).toEqual(sealed);
    expect((await (await open(to, "chat")).load(ID)).state).toBe("trial");
  });
});
