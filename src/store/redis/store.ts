import { type Store, StoreFullError, shardOf } from "../../ports/store.js";
import { decode, encode, wholeMs } from "../encoding.js";
import { eventMark, firstCommitMark } from "../marks.js";
import { commitArgument, replacementArgument } from "./arguments.js";
import { searchAudit } from "./audit.js";
import { createCounters } from "./counters.js";
import { createJournalReader } from "./journal-reads.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { countWaitingCards, readAudit, waitingCards } from "./readers.js";
import type { Replication } from "./replication.js";
import { APPEND, COMMIT, LOAD, REPLACE_ENTRIES, SET_BOOKMARK, TRY_WRITE } from "./scripts.js";
import { createShelf } from "./shelves.js";
import { claimDue } from "./sweep.js";

type Loaded = [revision: string | null, state: string | null, inbox: string[]];

export function createStore(link: Link, keys: Keys, replication: Replication): Store {
  return {
    async append(request) {
      const { conversationId: id, event, dueAt, maxDepth, onlyIfKnown } = request;
      return link.run(
        APPEND,
        [...keys.conversation(id), keys.due(shardOf(id)), keys.mark(id, eventMark(request))],
        [id, encode(event), wholeMs(dueAt), maxDepth, String(onlyIfKnown)],
      );
    },

    async load(conversationId) {
      const [revision, state, inbox] = await link.run<Loaded>(LOAD, keys.conversation(conversationId));
      return {
        revision: revision ?? undefined,
        state: state === null ? undefined : decode(state),
        inbox: inbox.map((event) => decode(event)),
      };
    },

    async commit(request) {
      const id = request.conversationId;
      const shard = shardOf(id);
      replication.lineage.add(request);
      return link.run(
        COMMIT,
        [
          ...keys.conversation(id),
          keys.due(shard),
          keys.mark(id, firstCommitMark(request)),
          keys.audit(shard),
          ...keys.cards(shard),
          ...request.journals.flatMap((change) => keys.journal(change.journal)),
        ],
        [commitArgument(request), encode(request.state)],
      );
    },

    claimDue: (now, retryAt) => claimDue(link, keys, now, retryAt),

    readJournal: createJournalReader(link, keys),

    async replaceEntries(journal, ids, entry) {
      if (ids.length === 0) return false;
      return (
        (await link.run(REPLACE_ENTRIES, keys.journal(journal), [replacementArgument(ids, entry)])) === 1
      );
    },

    waitingCards: () => waitingCards(link, keys),
    countWaitingCards: () => countWaitingCards(link, keys),
    readAudit: (options) => readAudit(link, keys, options),
    searchAudit: (search) => searchAudit(link, keys, search),

    ...createCounters(link, keys),

    async setBookmark(platform, key, value) {
      await link.run(SET_BOOKMARK, keys.bookmarks(platform), [encode(key), encode(value)]);
    },

    async bookmarks(platform) {
      const values = await link.request((client) => client.hgetall(keys.bookmarks(platform)[0]));
      return new Map(
        Object.entries(values).map(([key, value]) => [decode<string>(key), decode<string>(value)]),
      );
    },

    shelf: (name) => createShelf(link, keys.shelf(name)),
    accountShelf: () => createShelf(link, keys.shelf("accounts")),

    isReplicated: (conversationId, revision) => replication.isReplicated(conversationId, revision),

    async checkWritable() {
      // The rest of a cluster carries on while one node is down, but a full node needs an operator.
      const [full] = await link.acrossShards((shards) =>
        link.run(TRY_WRITE, keys.probes(shards)).then(
          () => [],
          (error) => (error instanceof StoreFullError ? [error] : Promise.reject(error)),
        ),
      );
      if (full) throw full;
    },
  };
}
