import { hash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as library from "errand";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { botFolder, errand, jsonLines } from "../cli/command.js";
import { redisServerPath, startRedis, type TestRedis } from "../support/redis.js";
import { clockVariables, restoreClock, setClock } from "./clock.js";
import { startCrm } from "./crm.js";
import { loadRedis, loadSqlite } from "./dumps.js";
import { ALICE, BOB, CAROL, SKILL, startStage, writeBotFolder, writeFiles } from "./stage.js";

const HOUR = 3_600_000;

/** A sign-in is bound to its server's address, by this hash. */
const audienceOf = (origin: string) => hash("sha256", JSON.stringify([`${origin}/mcp`, ""])).slice(0, 32);

for (const store of ["sqlite", "redis"]) {
  describe.skipIf(store === "redis" && !redisServerPath)(`format 1 in ${store}`, () => {
    const read = (name: string) =>
      readFileSync(new URL(`format-1/${store}/${name}`, import.meta.url), "utf8");
    const released = JSON.parse(read("outside.json"));
    const stoppedAt = Date.parse(released.stoppedAt);
    let folder: string;
    let redis: TestRedis | undefined;
    let crm: Awaited<ReturnType<typeof startCrm>>;
    let stage: Awaited<ReturnType<typeof startStage>>;

    beforeAll(async () => {
      setClock(stoppedAt + HOUR);
      folder = botFolder();
      crm = await startCrm("new");
      // The one change to the data: the MCP server is on whichever port was free.
      const moved = (text: string) =>
        text
          .replaceAll(released.crm, crm.origin)
          .replaceAll(audienceOf(released.crm), audienceOf(crm.origin));
      writeBotFolder(folder, crm.url);
      writeFiles(folder, JSON.parse(moved(JSON.stringify(released.files))));
      if (store === "redis") {
        redis = await startRedis();
        await loadRedis(redis.url, moved(read("keys.jsonl")));
      } else {
        mkdirSync(join(folder, "data"), { recursive: true });
        loadSqlite(join(folder, "data", "errand.db"), read("errand.sql"));
      }
      stage = await startStage(library, {
        folder,
        redisUrl: redis?.url,
        messages: structuredClone(released.messages),
        settings: { http: { console: true } },
      });
    });

    afterEach(() => expect(stage.errors.splice(0)).toEqual([]));

    afterAll(async () => {
      restoreClock();
      await stage?.stop();
      crm?.close();
      await redis?.close();
    });

    const runsOf = (order: number) => stage.runs.filter((run) => run.order === order).map(({ tool }) => tool);
    const texts = (channel: string) => stage.shown(channel).map(({ markdown }) => markdown);
    const cards = (channel: string) => stage.shown(channel).filter(({ controls }) => controls);
    const lastResult = () => stage.requests.at(-1).messages.findLast(({ role }) => role === "tool")?.text;
    /** How often the model's latest request holds this text. */
    const timesRead = (text: string) => JSON.stringify(stage.requests.at(-1)).split(text).length - 1;
    const auditOf = async (channel: string) =>
      (await stage.api("operator/audit")).records.filter((record) => record.channel === channel).reverse();

    function expectEnded(channel: string) {
      expect(texts(channel).at(-1)).toBe("Done.");
      expect(cards(channel).flatMap(({ choices, controls }) => [...choices, ...controls])).toEqual([]);
    }

    // These share one bot and run in order: the first needs every card open, and the last two move the clock.

    it("lists the waiting approvals", async () => {
      const { approvals } = await stage.api("operator/approvals");
      expect(approvals.map(({ tool }) => tool).join(" ")).toBe(
        "refund pay pay refund refund ship ship pay pay",
      );
      expect(approvals[0]).toMatchObject({
        place: { platform: "chat", channel: "quorum" },
        requester: ALICE.id,
        quorum: 2,
        votes: [BOB.id],
      });
    });

    it("prints the audit records", async () => {
      const env = { ...clockVariables(), REDIS_URL: redis?.url };
      const { stdout, stderr } = await errand(folder, ["audit", "--json"], { env }).ended;
      expect(stderr).toBe("");
      const old = jsonLines(stdout).filter(({ endedAt }) => Date.parse(endedAt) <= stoppedAt);
      expect(old).toMatchObject(released.audit.toReversed());
    });

    it("counts the vote on a half-signed card, once", async () => {
      await stage.press(BOB, "quorum", "Approve");
      await stage.press(ALICE, "quorum", "Approve");
      expect(runsOf(1)).toEqual([]);
      await stage.press(CAROL, "quorum", "Approve");
      expect(runsOf(1)).toEqual(["refund"]);
      expect(timesRead("Refund order 1")).toBe(1);
      expect(await auditOf("quorum")).toMatchObject([
        { tool: "refund", outcome: "ok", requester: ALICE, approvers: [BOB, CAROL] },
      ]);
      expectEnded("quorum");
    });

    it("takes the answer to a question", async () => {
      await stage.press(ALICE, "question", "Blue");
      expect(lastResult()).toContain("Blue");
      expectEnded("question");
    });

    it("takes a typed approval", async () => {
      await stage.say(ALICE, "typed", "approve");
      expect(runsOf(2)).toEqual(["pay"]);
      expectEnded("typed");
    });

    it("takes a denial through the form of an old button", async () => {
      const { id } = cards("reason")[0].controls.find(({ label }) => label === "Deny with reason…");
      expect(library.formFor(id)).toMatchObject({ label: "Reason", maxLength: 500 });
      await stage.press(ALICE, "reason", "Deny with reason…", "Wrong account");
      expect(runsOf(3)).toEqual([]);
      expect(lastResult()).toContain("Wrong account");
      expect(await auditOf("reason")).toMatchObject([{ tool: "pay", outcome: "denied" }]);
      expectEnded("reason");
    });

    it.each([
      ["aside-unread", CAROL, "refund"],
      ["aside-read", ALICE, "ship"],
    ])(
      "shows the model an aside, and remembers it only as its own turn: %s",
      async (channel, approver, tool) => {
        await stage.press(approver, channel, "Approve");
        expect(lastResult()).toContain(`${tool} 5: ok`);
        // Once in history, where it was answered, and once beside the request that it may correct.
        expect(timesRead("It takes three days")).toBe(2);
        expectEnded(channel);
        await stage.say(ALICE, channel, "Thanks");
        expect([timesRead("Refund order 5"), timesRead("It takes three days")]).toEqual([1, 1]);
      },
    );

    it("repeats a write of unknown outcome only when told to, under the same call id", async () => {
      expect(runsOf(6)).toEqual([]);
      await stage.press(ALICE, "unknown", "Run again");
      const [first] = released.runs.filter(({ order }) => order === 6);
      expect(stage.runs.filter(({ order }) => order === 6)).toEqual([first]);
      expectEnded("unknown");
    });

    it("warns of a repeat after a request that ended with an unknown outcome", async () => {
      const warnings = [];
      for (const order of [7, 70]) {
        stage.replies.push({ tool: "ship", args: { order } });
        await stage.say(ALICE, "doubt", `Ship order ${order}`);
        warnings.push(/may have/.test(texts("doubt").at(-1)));
        await stage.press(ALICE, "doubt", "Approve");
        expect(runsOf(order)).toEqual(["ship"]);
      }
      expect(warnings).toEqual([true, false]);
    });

    it("goes on with a paused plan, in the same checklist", async () => {
      await stage.press(ALICE, "plan", "Approve");
      await stage.press(ALICE, "plan", "Approve");
      expect(runsOf(8)).toEqual(["pay", "ship"]);
      expect(stage.shown("plan").filter(({ kind }) => kind === "plan")).toMatchObject([
        { title: "Fulfil order 8", steps: [{ status: "done" }, { status: "done" }, { status: "done" }] },
      ]);
      expectEnded("plan");
    });

    it("does not repeat a skill that is in the history", async () => {
      await stage.say(ALICE, "skill", "What next?");
      expect(lastResult()).toContain(SKILL);
      expect(timesRead(SKILL)).toBe(1);
    });

    it("reads a summary, and keeps the skill that was folded into it", async () => {
      await stage.say(ALICE, "summary", "Which venue was it?");
      expect(timesRead("Kew Gardens")).toBe(1);
      expect(lastResult()).toBeUndefined();
      expect(timesRead(SKILL)).toBe(1);
    });

    it("shares a channel's exchanges with its other threads", async () => {
      await stage.say(BOB, "skill", "Any news?", { thread: "2" });
      expect(timesRead("A mug came back")).toBe(1);
    });

    it("knows a fact, and forgets it with the exchange that saved it", async () => {
      await stage.say(BOB, "facts", "When do we close?", { thread: "2" });
      expect(timesRead("The shop closes at six.")).toBe(1);
      await stage.say(ALICE, "facts", "forget me");
      await stage.say(ALICE, "facts", "And now?");
      expect(timesRead("closes at six")).toBe(0);
    });

    it("still counts the day's tokens", async () => {
      await stage.say(ALICE, "document", "usage");
      expect(texts("document").at(-1)).toMatch(/channel\D*200\b/i);
    });

    it("searches an uploaded document", async () => {
      await expect
        .poll(async () => (await stage.api("operator/health")).documents)
        .toMatchObject({ count: 1, indexing: false });
      await stage.say(BOB, "search", "run search_knowledge query=sencha");
      expect(texts("search").at(-1)).toMatch(/tea\.md.*one minute/s);
    });

    it("downloads an earlier attachment", async () => {
      await stage.say(ALICE, "document", "run read_attachment id=tea.md");
      expect(texts("document").at(-1)).toContain("Steep sencha");
    });

    it("refreshes an MCP sign-in", async () => {
      await expect
        .poll(async () => (await stage.api("operator/health")).mcp)
        .toMatchObject([{ state: "ready" }]);
      await stage.say(ALICE, "crm", "run crm__customer");
      expect(texts("crm").at(-1)).toContain("Ada Lovelace");
    });

    it("continues a web conversation's transcript and timeline", async () => {
      const { id, entries, waiting } = released.transcript;
      expect(await stage.api("conversations/till")).toMatchObject(released.transcript);
      const [{ interaction, turn }] = waiting;
      const { outcome } = await stage.api(`conversations/till/interactions/${interaction}?wait=15`, {
        person: "dana",
        action: "approve",
      });
      expect(outcome).toMatchObject({ type: "completed", turn, text: "Done." });
      expect(runsOf(9)).toEqual(["pay"]);

      const later = await stage.api(`conversations/till?after=${entries.at(-1).id}`);
      expect(later.waiting).toEqual([]);
      expect(later.entries[0]).toMatchObject({ type: "request", kind: "answer", interaction });
      expect(later.entries).toContainEqual(expect.objectContaining({ interaction, open: false }));
      const { events } = await stage.api(`operator/conversations/${id}/timeline`);
      const states = events.filter(({ type }) => type === "turn").map(({ state }) => state);
      expect(states).toEqual(["running", "waiting_for_approval", "running", "completed"]);
    });

    it("posts a reply that was still unsent, and answers a message that was still unread", async () => {
      await expect.poll(() => texts("unsent")).toEqual(["We open at nine."]);
      await expect.poll(() => texts("unread")).toEqual([expect.stringContaining("check 10: ok")]);
    });

    it("fires a schedule and cancels it, and reminds of a card", async () => {
      const reminders = () =>
        stage.shown("schedule").filter(({ markdown }) => markdown.includes("Water the"));
      expect([reminders().length, texts("expiry").length]).toEqual([0, 1]);
      setClock(stoppedAt + 5 * HOUR);
      await expect.poll(reminders).toMatchObject([{ notify: [ALICE.id] }]);
      await expect.poll(() => texts("expiry")).toHaveLength(2);

      await stage.say(ALICE, "schedule", "schedules");
      const [id] = texts("schedule")
        .at(-1)
        .match(/\bs\d[\da-f]{4}\b/);
      await stage.say(ALICE, "schedule", `cancel ${id}`);
      await expect
        .poll(async () => {
          await stage.say(ALICE, "schedule", "schedules");
          return texts("schedule").at(-1);
        })
        .not.toContain(id);
    });

    it("lets a card expire", async () => {
      setClock(stoppedAt + 25 * HOUR);
      await expect.poll(() => cards("expiry")[0].controls).toEqual([]);
      expect(await auditOf("expiry")).toMatchObject([{ tool: "refund", outcome: "expired" }]);
      expect(runsOf(4)).toEqual([]);
    });
  });
}
