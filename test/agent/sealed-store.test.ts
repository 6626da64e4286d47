import { describe, expect, it } from "vitest";
import { sealing } from "../../src/agent/accounts/sealed-store.js";
import { loadConversation } from "../../src/agent/runtime/format.js";
import { Keyring } from "../../src/util/keyring.js";
import { openStore, STORES } from "../recovery/stores.js";
import { aCommit, anAppend, anEntry, ID, JOURNAL } from "../store/fixtures.js";

const [OLD, NEW] = ["old", "new"].map((word) => word.repeat(12));
const HISTORY = `${ID}-history`;

describe.each(STORES)("a sealed conversation on %s", (kind) => {
  async function stored() {
    const store = await openStore(kind);
    const journals = [HISTORY, JOURNAL].map((journal) => ({
      type: "append",
      journal,
      entry: anEntry("1", { text: journal === HISTORY ? "hush" : "public" }),
    }));
    await sealing(store, new Keyring([OLD])).commit(
      aCommit({ state: { isSealed: true, text: "hush" }, journals }),
    );
    await sealing(store, new Keyring([OLD])).append(anAppend({ event: { isSealed: true, text: "hush" } }));
    return store;
  }
  const read = async (store) =>
    JSON.stringify(
      await Promise.all([store.load(ID), store.readJournal(HISTORY), store.readJournal(JOURNAL)]),
    );

  it("is unreadable in the store, and opens after a rotation", async () => {
    const store = await stored();
    expect(await read(store)).toMatch(/^(?!.*hush).*public/);
    expect((await read(sealing(store, new Keyring([NEW, OLD])))).match(/hush/g)).toHaveLength(3);
  });

  it("is refused, and not taken for a new one, without its key", async () => {
    const store = await stored();
    const wrong = sealing(store, new Keyring([NEW]));
    await expect(loadConversation(wrong, ID)).rejects.toThrow("ERRAND_SECRET_KEY");
    await expect(loadConversation(store, ID)).rejects.toThrow("ERRAND_SECRET_KEY");
    expect(await wrong.readJournal(HISTORY)).toEqual([]);
  });
});

it("does not open what was moved to another name", () => {
  const keyring = new Keyring([OLD]);
  expect(() => keyring.open(keyring.seal("token", "alice"), "bob")).toThrow();
});
