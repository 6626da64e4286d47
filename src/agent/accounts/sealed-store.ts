import { isObject } from "../../ports/json.js";
import type { JournalEntry, Store } from "../../ports/store.js";
import { isSealed, type Keyring } from "../../util/keyring.js";

/**
 * The store, with all that may hold a person's account data encrypted: the state of a conversation in
 * which one was used, and the journals that are that conversation's own. Without its key, a state is
 * refused and an entry is left out.
 */
export function sealing(store: Store, keyring: Keyring): Store {
  const sealEntry = (entry: JournalEntry, journal: string): JournalEntry => ({
    id: entry.id,
    expiresAt: entry.expiresAt,
    ...keyring.seal({ ...entry, isSealed: true }, journal),
  });
  const open = (value: unknown, name: string): unknown =>
    isSealed(value) ? keyring.open(value, name) : value;
  const isMarked = (value: unknown): boolean => isObject(value) && value.isSealed === true;

  // It may be an answer to a server, or the address that ends a sign-in.
  const isFilledForm = (event: unknown): boolean =>
    isObject(event) && event.type === "click" && !!(event.text || event.values);

  const own: Partial<Store> = {
    append: (append) =>
      store.append(
        isMarked(append.event) || isFilledForm(append.event)
          ? { ...append, event: keyring.seal(append.event, append.conversationId) }
          : append,
      ),
    async load(id) {
      const { revision, state, inbox } = await store.load(id);
      return { revision, state: open(state, id), inbox: inbox.map((event) => open(event, id)) };
    },
    commit(commit) {
      const { conversationId: id, state } = commit;
      if (!isMarked(state)) return store.commit(commit);
      const journals = commit.journals.map((change) =>
        change.type === "append" && change.journal.startsWith(id)
          ? { ...change, entry: sealEntry(change.entry, change.journal) }
          : change,
      );
      return store.commit({ ...commit, state: keyring.seal(state, id), journals });
    },
    async readJournal(journal) {
      const entries = await store.readJournal(journal);
      return entries
        .filter((entry) => !isSealed(entry) || keyring.canOpen(entry))
        .map((entry) => open(entry, journal) as JournalEntry);
    },
    replaceEntries: (journal, ids, entry) =>
      store.replaceEntries(journal, ids, isMarked(entry) ? sealEntry(entry, journal) : entry),
  };
  // A program's own store may be a class with private members, which a spread would lose.
  return new Proxy(store, {
    get(target, key: keyof Store) {
      const member = own[key] ?? target[key];
      return own[key] || typeof member !== "function" ? member : member.bind(target);
    },
  });
}
