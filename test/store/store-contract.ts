import { beforeEach, describe, expect, it } from "vitest";
import { type Backend, MAX_BOOKMARKS, MAX_JOURNAL_ENTRIES, type Store } from "../../src/ports/store.js";
import {
  aCommit,
  anAppend,
  anEntry,
  appendEntry,
  CHANNEL,
  collect,
  DAY,
  HOUR,
  ID,
  JOURNAL,
  range,
  save,
  spreadId,
} from "./fixtures.js";

const NOTHING = { revision: undefined, state: undefined, inbox: [] };
const AWKWARD_TEXT = "nul \0 lone \ud800 pair 😀 'quote\" {tag} \\ \n";
const AWKWARD_VALUES = [
  AWKWARD_TEXT,
  "",
  "5",
  5,
  null,
  false,
  [],
  {},
  [[], {}, [null]],
  { big: Number.MAX_SAFE_INTEGER, huge: 1.7e308, tiny: 5e-324, third: 1 / 3, [AWKWARD_TEXT]: [] },
  JSON.parse('{"__proto__": {"kept": true}}'),
  "x".repeat(300_000),
];

/** `open` gives an empty store that is closed when the test ends. */
export function storeContract(open: () => Promise<Backend>) {
  let store: Store;
  beforeEach(async () => {
    ({ store } = await open());
  });
  const inbox = async () => (await store.load(ID)).inbox;
  const journalIds = async () => (await store.readJournal(JOURNAL)).map((entry) => entry.id);
  const cardIds = async () => (await collect(store.waitingCards())).map((card) => card.id).sort();

  /** The earliest of these times at which the conversation is due. */
  async function firstDue(...times: number[]) {
    for (const time of times) if ((await store.claimDue(time, time)).includes(ID)) return time;
    return undefined;
  }

  describe("append", () => {
    it("keeps events in order, before any commit", async () => {
      expect(await store.load(ID)).toEqual(NOTHING);
      for (const event of [1, 2, 3]) expect(await store.append(anAppend({ event }))).toBe("stored");
      expect(await store.load(ID)).toEqual({ ...NOTHING, inbox: [1, 2, 3] });
    });

    it("stores one of many simultaneous repeats, and remembers the key once it is consumed", async () => {
      const results = await Promise.all(range(20).map(() => store.append(anAppend({ key: "k" }))));
      expect(results.filter((result) => result === "stored")).toHaveLength(1);
      await save(store, { consumed: 1 });
      expect(await store.append(anAppend({ key: "k" }))).toBe("duplicate");
      expect(await inbox()).toEqual([]);
    });

    it("shares keys within a channel, but not with another channel of its shard", async () => {
      await store.append(anAppend({ key: "k" }));
      expect(await store.append(anAppend({ key: "k", conversationId: `${CHANNEL}-other` }))).toBe(
        "duplicate",
      );
      expect(await store.append(anAppend({ key: "k", conversationId: "0a22-thread" }))).toBe("stored");
    });

    it("tells apart keys that differ only in awkward characters", async () => {
      for (const key of ["a", "a\0b", "a\0c", "\ud800", "\ud801"]) {
        expect(await store.append(anAppend({ key }))).toBe("stored");
      }
    });

    it("drops an event for an unknown conversation without using up its key", async () => {
      const followUp = anAppend({ onlyIfKnown: true });
      expect(await store.append(followUp)).toBe("unknown");
      expect(await firstDue(DAY)).toBeUndefined();
      await store.append(anAppend());
      expect(await store.append(followUp)).toBe("stored");
      await save(store, { consumed: 2 });
      expect(await store.append(anAppend({ onlyIfKnown: true }))).toBe("stored");
    });

    it("refuses an event for a full inbox without using up its key", async () => {
      const [first, second] = [anAppend({ maxDepth: 1 }), anAppend({ maxDepth: 1 })];
      await store.append(first);
      expect(await store.append(first)).toBe("duplicate");
      expect(await store.append(second)).toBe("full");
      await save(store, { consumed: 1 });
      expect(await store.append(second)).toBe("stored");
    });
  });

  describe("commit", () => {
    const effects = (name: string) => ({
      state: name,
      consumed: 1,
      journals: [appendEntry(name)],
      audit: { records: [name], keepMs: HOUR },
      cards: { put: [anEntry(name)], remove: [] },
    });
    const everything = async () => ({
      ...(await store.load(ID)),
      journal: await journalIds(),
      audit: await collect(store.readAudit({})),
      cards: await cardIds(),
    });
    beforeEach(async () => {
      for (const event of [1, 2, 3]) await store.append(anAppend({ event }));
    });

    it("applies all of its changes once, however often it is repeated", async () => {
      const commit = aCommit({ ...effects("a"), revision: "r1" });
      expect([await store.commit(commit), await store.commit(commit)]).toEqual(["committed", "committed"]);
      expect(await everything()).toEqual({
        revision: "r1",
        state: "a",
        inbox: [2, 3],
        journal: ["a"],
        audit: ["a"],
        cards: ["a"],
      });
    });

    it("lets one of many racing workers win", async () => {
      const results = await Promise.all(range(10).map((n) => store.commit(aCommit(effects(`w${n}`)))));
      const winner = `w${results.indexOf("committed")}`;
      expect(results.filter((result) => result === "stale")).toHaveLength(9);
      expect(await everything()).toMatchObject({
        state: winner,
        inbox: [2, 3],
        journal: [winner],
        audit: [winner],
        cards: [winner],
      });
    });

    it("changes nothing when a repeat arrives after a newer commit", async () => {
      const first = aCommit(effects("a"));
      const second = aCommit({ ...effects("b"), expected: first.revision });
      await store.commit(first);
      await store.commit(second);
      await save(store, {
        journals: [{ type: "clear", journal: JOURNAL }],
        cards: { put: [], remove: ["a", "b"] },
      });
      const before = await everything();
      expect([await store.commit(first), await store.commit(second)]).toEqual(["stale", "stale"]);
      expect(await everything()).toEqual(before);
    });

    it("changes nothing when a repeat arrives after the conversation has expired", async () => {
      const first = aCommit(effects("a"));
      await store.commit(first);
      await save(store, { consumed: 2, keepMs: 1 });
      await expect.poll(() => store.load(ID)).toEqual(NOTHING);
      expect(await store.commit(first)).toBe("stale");
      expect(await everything()).toMatchObject({ ...NOTHING, audit: ["a"] });
      expect(await store.commit(aCommit())).toBe("committed");
    });

    it("changes nothing while it is behind the inbox", async () => {
      const before = await everything();
      const commit = aCommit({ ...effects("a"), onlyIfCaughtUp: true });
      expect(await store.commit(commit)).toBe("behind");
      expect(await everything()).toEqual(before);
      expect(await store.commit({ ...commit, consumed: 3 })).toBe("committed");
    });

    it("changes nothing when a part of it cannot be stored", async () => {
      const before = await everything();
      const cards = { put: [anEntry("a", { expiresAt: Number.NaN })], remove: [] };
      await expect(store.commit(aCommit({ ...effects("a"), cards }))).rejects.toThrow("not a number");
      expect(await everything()).toEqual(before);
    });
  });

  describe("expiry", () => {
    /** Resolves once a conversation saved now, to be kept this long, has gone. */
    async function outlast(keepMs: number) {
      await save(store, { conversationId: "0a99-clock", keepMs });
      await expect.poll(() => store.load("0a99-clock")).toEqual(NOTHING);
    }

    it("forgets a conversation, and never reports it due", async () => {
      await save(store, { keepMs: 20, dueAt: 100 });
      await outlast(20);
      expect(await store.load(ID)).toEqual(NOTHING);
      expect(await firstDue(DAY)).toBeUndefined();
      expect(await store.append(anAppend({ onlyIfKnown: true }))).toBe("unknown");
      await store.append(anAppend({ event: "anew", dueAt: 200 }));
      expect(await store.load(ID)).toEqual({ ...NOTHING, inbox: ["anew"] });
    });

    it("keeps a conversation while events wait", async () => {
      await store.append(anAppend());
      await save(store, { keepMs: 20 });
      await outlast(20);
      expect(await store.load(ID)).toMatchObject({ state: "state", inbox: ["hello"] });
      await save(store, { keepMs: 20, consumed: 1 });
      await expect.poll(() => store.load(ID)).toEqual(NOTHING);
    });

    it("takes times that are fractional or endless", async () => {
      const forever = { expiresAt: Number.MAX_SAFE_INTEGER };
      const audit = { records: ["r"], keepMs: Infinity };
      await save(store, { keepMs: Infinity, dueAt: 99.5, journals: [appendEntry("a", forever)], audit });
      expect((await store.load(ID)).state).toBe("state");
      expect(await store.readJournal(JOURNAL)).toEqual([anEntry("a", forever)]);
      expect(await collect(store.readAudit({}))).toEqual(["r"]);
      expect(await firstDue(99, 100)).toBe(100);
    });
  });

  describe("the due index", () => {
    it("moves only sooner on an append", async () => {
      for (const dueAt of [300, 200, 400]) await store.append(anAppend({ dueAt }));
      expect(await firstDue(199, 200)).toBe(200);
    });

    it("puts a claimed conversation off until the retry", async () => {
      await store.append(anAppend({ dueAt: 100 }));
      expect(await store.claimDue(100, 500)).toEqual([ID]);
      expect(await firstDue(499, 500)).toBe(500);
    });

    it.each([
      { consumed: 2, dueAt: 300, expected: 300 },
      { consumed: 2, dueAt: undefined, expected: undefined },
      { consumed: 1, dueAt: 300, expected: 200 },
      { consumed: 1, dueAt: undefined, expected: 200 },
      { consumed: 1, dueAt: 100, expected: 100 },
    ])(
      "due at 200, then $consumed of 2 consumed with dueAt $dueAt: due at $expected",
      async ({ expected, ...commit }) => {
        await store.append(anAppend({ dueAt: 200 }));
        await store.append(anAppend({ dueAt: 200 }));
        await save(store, commit);
        expect(await firstDue(99, 100, 199, 200, 299, 300, Date.now() + DAY)).toBe(expected);
      },
    );

    it("gives each due conversation, from every shard, to one of several sweeps", async () => {
      const ids = [...range(64).map(spreadId), ...range(520).map((n) => `${CHANNEL}-${n}`)];
      await Promise.all(ids.map((conversationId) => store.append(anAppend({ conversationId }))));
      const sweeps = await Promise.all(range(3).map(() => store.claimDue(100, 500)));
      expect(sweeps.flat().sort()).toEqual(ids.sort());
    });
  });

  describe("journals", () => {
    it("applies changes in order, and ignores an id that is there", async () => {
      await save(store, {
        journals: [appendEntry("gone"), { type: "clear", journal: JOURNAL }, appendEntry("z")],
      });
      const remove = { type: "remove" as const, journal: JOURNAL, ids: ["m", "absent"] };
      const journals = [
        appendEntry("m"),
        appendEntry("a"),
        appendEntry("z", { text: "again" }),
        remove,
        appendEntry("m"),
      ];
      await save(store, { conversationId: `${CHANNEL}-other`, journals });
      expect(await store.readJournal(JOURNAL)).toEqual([anEntry("z"), anEntry("a"), anEntry("m")]);
      expect(await store.readJournal(`${CHANNEL}-empty`)).toEqual([]);
    });

    it("keeps apart journals that are read together, in one shard or several", async () => {
      const far = `${spreadId(1)}-far`;
      await save(store, { journals: [appendEntry("a"), appendEntry("b")] });
      await save(store, {
        conversationId: spreadId(1),
        journals: [{ type: "append", journal: far, entry: anEntry("c") }],
      });
      const journals = [`${CHANNEL}-empty`, JOURNAL, far, JOURNAL];
      const read = await Promise.all(journals.map((journal) => store.readJournal(journal)));
      expect(read.map((entries) => entries.map(({ id }) => id).join())).toEqual(["", "a,b", "c", "a,b"]);
    });

    it("drops the oldest entries beyond the limit", async () => {
      const ids = range(MAX_JOURNAL_ENTRIES + 2).map(String);
      await save(store, { journals: ids.map((id) => appendEntry(id)) });
      expect(await journalIds()).toEqual(ids.slice(2));
    });

    it("treats an expired entry as gone, and keeps the others", async () => {
      await save(store, {
        journals: [appendEntry("kept"), appendEntry("brief", { expiresAt: Date.now() + 30 })],
      });
      await expect.poll(journalIds).toEqual(["kept"]);
      expect(await store.replaceEntries(JOURNAL, ["kept", "brief"], anEntry("summary"))).toBe(false);
      await save(store, { journals: [appendEntry("brief")] });
      expect(await journalIds()).toEqual(["kept", "brief"]);
    });

    it("replaces entries where the first stood, only while all are there", async () => {
      await save(store, { journals: ["a", "b", "c", "d", "e"].map((id) => appendEntry(id)) });
      expect(await store.replaceEntries(JOURNAL, ["b", "forgotten"], anEntry("s"))).toBe(false);
      expect(await store.replaceEntries(JOURNAL, [], anEntry("s"))).toBe(false);
      expect(await store.replaceEntries(JOURNAL, ["b", "d"], anEntry("s"))).toBe(true);
      expect(await store.replaceEntries(JOURNAL, ["b", "d"], anEntry("rival"))).toBe(false);
      expect(await journalIds()).toEqual(["a", "s", "c", "e"]);
    });

    it("replaces entries with one that reuses an id", async () => {
      await save(store, { journals: ["s", "a", "b"].map((id) => appendEntry(id)) });
      expect(await store.replaceEntries(JOURNAL, ["s", "a"], anEntry("s", { text: "new" }))).toBe(true);
      await save(store, { journals: [appendEntry("c")] });
      expect(await store.readJournal(JOURNAL)).toEqual([
        anEntry("s", { text: "new" }),
        anEntry("b"),
        anEntry("c"),
      ]);
    });
  });

  describe("waiting cards", () => {
    it("updates, removes and expires them", async () => {
      const put = [anEntry("a"), anEntry("b"), anEntry("brief", { expiresAt: Date.now() + 30 })];
      await save(store, { cards: { put, remove: [] } });
      await save(store, { cards: { put: [anEntry("a", { votes: 1 })], remove: ["b", "absent"] } });
      await expect.poll(() => collect(store.waitingCards())).toEqual([anEntry("a", { votes: 1 })]);
      expect(await store.countWaitingCards()).toBe(1);
    });

    it("lists each once, across shards and pages", async () => {
      const groups = [700, 1, 100].map((size, shard) => range(size).map((n) => `${shard}/${n}`));
      for (const [shard, ids] of groups.entries()) {
        await save(store, {
          conversationId: spreadId(shard),
          cards: { put: ids.map((id) => anEntry(id)), remove: [] },
        });
      }
      expect(await cardIds()).toEqual(groups.flat().sort());
      expect(await store.countWaitingCards()).toBe(801);
    });
  });

  describe("audit", () => {
    /** Returns a time after these records and not after any later ones. */
    async function record(conversationId: string, records: unknown[], keepMs = HOUR) {
      await save(store, { conversationId, audit: { records, keepMs } });
      const written = Date.now();
      await expect.poll(() => Date.now()).toBeGreaterThan(written + 1);
      return written + 1;
    }

    it("reads newest first, across shards and pages", async () => {
      const records = range(460);
      await record(spreadId(1), records.slice(0, 250));
      await record(spreadId(2), records.slice(250, 350));
      await record(spreadId(1), records.slice(350, 450));
      await record(spreadId(63), records.slice(450));
      expect(await collect(store.readAudit({}))).toEqual(records.reverse());
    });

    it("narrows by time and by channel", async () => {
      const since = await record(ID, ["old"]);
      await record(ID, ["new"]);
      await record(spreadId(1), ["elsewhere"]);
      expect(await collect(store.readAudit({ since }))).toEqual(["elsewhere", "new"]);
      expect(await collect(store.readAudit({ channelId: CHANNEL }))).toEqual(["new", "old"]);
    });

    it("forgets a record after its time, though later ones stay", async () => {
      await record(ID, ["brief"], 100);
      await record(ID, ["kept"]);
      await expect.poll(() => collect(store.readAudit({}))).toEqual(["kept"]);
    });

    it("applies a shortened retention to earlier records", async () => {
      await record(ID, ["earlier"]);
      await record(ID, ["later"], 1);
      expect(await collect(store.readAudit({}))).toEqual([]);
    });
  });

  describe("counters", () => {
    const total = async (amount: number, key = "k") => (await store.count(key, amount, DAY)).total;

    it("counts exactly under contention, and each key apart", async () => {
      const totals = await Promise.all(range(50).map(() => total(2)));
      expect(totals.sort((a, b) => a - b)).toEqual(range(50).map((n) => 2 * n + 2));
      expect(await total(5e14, `k${AWKWARD_TEXT}`)).toBe(5e14);
      expect(await total(0)).toBe(100);
    });

    it("keeps the window of its first use, to the millisecond", async () => {
      const first = await store.count("k", 1, HOUR + 999);
      expect(first.resetInMs).toBeLessThanOrEqual(HOUR + 999);
      expect(first.resetInMs).toBeGreaterThan(HOUR / 2);
      expect((await store.count("k", 1, DAY)).resetInMs).toBeLessThanOrEqual(first.resetInMs);
      expect((await store.count("brief", 1, 50)).resetInMs).toBeLessThanOrEqual(50);
    });

    it("opens no window for a read or a refund", async () => {
      expect(await store.count("k", 0, HOUR)).toEqual({ total: 0, resetInMs: 0 });
      expect(await store.count("k", -5, HOUR)).toEqual({ total: 0, resetInMs: 0 });
      expect((await store.count("k", 1, DAY)).resetInMs).toBeGreaterThan(HOUR);
    });

    it("adds to several at once, each with its own window", async () => {
      const counters = [
        { key: "k", windowMs: HOUR },
        { key: AWKWARD_TEXT, windowMs: DAY },
      ];
      expect(await store.countAll(counters, 0)).toEqual([0, 0]);
      await store.count("k", 5, HOUR);
      expect(await store.countAll(counters, 10)).toEqual([15, 10]);
      expect(await store.countAll(counters, -12)).toEqual([3, 0]);
      expect((await store.count(AWKWARD_TEXT, 0, HOUR)).resetInMs).toBeGreaterThan(HOUR);
    });

    it("gives back, but leaves no credit after a restart", async () => {
      await store.count("k", 10, 30);
      await expect.poll(() => total(0)).toBe(0);
      expect([await total(3), await total(-1), await total(-10), await total(4)]).toEqual([3, 2, 0, 4]);
    });
  });

  describe("bookmarks", () => {
    it("keeps the most recently set, for each platform", async () => {
      await store.setBookmark("slack", "0", "other platform");
      await Promise.all(range(MAX_BOOKMARKS).map((n) => store.setBookmark("discord", String(n), "first")));
      await store.setBookmark("discord", "0", "second");
      await store.setBookmark("discord", "new", "1234567890123456789");
      const bookmarks = await store.bookmarks("discord");
      expect(bookmarks.size).toBe(MAX_BOOKMARKS);
      expect(["0", "1", "2", "new"].map((key) => bookmarks.get(key))).toEqual([
        "second",
        undefined,
        "first",
        "1234567890123456789",
      ]);
      expect(await store.bookmarks("slack")).toEqual(new Map([["0", "other platform"]]));
    });
  });

  describe("shelves", () => {
    it("keeps a value until it is replaced or removed, apart from other shelves", async () => {
      const [documents, mcp] = [store.shelf("documents"), store.shelf("mcp")];
      await mcp.put("a", "other shelf");
      expect(await documents.get("a")).toBeUndefined();
      await documents.put("a", 1);
      await documents.put("a", 2);
      expect(await store.shelf("documents").get("a")).toBe(2);
      await documents.remove("a");
      await documents.remove("never there");
      expect([await documents.get("a"), await documents.list()]).toEqual([undefined, new Map()]);
      expect(await mcp.get("a")).toBe("other shelf");
    });

    it("gives a new version at every put, even after a removal, and at no other time", async () => {
      const shelf = store.shelf("documents");
      const putAgain = async () => {
        await shelf.put("a", "same");
        return (await shelf.list()).get("a");
      };
      await shelf.put("b", "untouched");
      const before = await shelf.list();
      const versions = [await putAgain(), await putAgain()];
      await shelf.remove("a");
      expect(await shelf.list()).toEqual(before);
      expect(new Set([...versions, await putAgain()]).size).toBe(3);
    });

    it("holds any name and any JSON, up to 15 MB", async () => {
      const shelf = store.shelf("documents");
      const names = ["__proto__", ...AWKWARD_VALUES.map((_, n) => `${AWKWARD_TEXT}${n}`)];
      const values = ["x".repeat(15_000_000), ...AWKWARD_VALUES];
      for (const [n, name] of names.entries()) {
        await shelf.put(name, values[n]);
        expect(await shelf.get(name)).toEqual(values[n]);
      }
      expect(new Set((await shelf.list()).keys())).toEqual(new Set(names));
    });
  });

  it("returns any JSON unchanged", async () => {
    const entries = AWKWARD_VALUES.map((value, n) => anEntry(`${AWKWARD_TEXT}${n}`, { value }));
    for (const value of AWKWARD_VALUES) {
      await store.append(anAppend({ event: value }));
      await save(store, { state: value });
      expect((await store.load(ID)).state).toEqual(value);
    }
    await save(store, {
      journals: entries.map((entry) => ({ type: "append", journal: JOURNAL, entry })),
      audit: { records: AWKWARD_VALUES, keepMs: HOUR },
      cards: { put: entries, remove: [] },
    });
    await store.setBookmark("discord", AWKWARD_TEXT, AWKWARD_TEXT);

    expect(await inbox()).toEqual(AWKWARD_VALUES);
    expect(await store.readJournal(JOURNAL)).toEqual(entries);
    expect(await collect(store.readAudit({}))).toEqual(AWKWARD_VALUES.toReversed());
    expect(new Set(await collect(store.waitingCards()))).toEqual(new Set(entries));
    expect(await store.bookmarks("discord")).toEqual(new Map([[AWKWARD_TEXT, AWKWARD_TEXT]]));
  });
}
