import { randomUUID } from "node:crypto";
import type { AuditRecord } from "../../../src/agent/calls/audit.js";
import { channelIdOf, conversationIdOf, digest } from "../../../src/agent/ids.js";
import { counterKey, spenders } from "../../../src/agent/models/usage.js";
import type { Change } from "../../../src/agent/runtime/change.js";
import { recordCommit } from "../../../src/agent/runtime/records.js";
import { parseSettings } from "../../../src/config/settings.js";
import type { Place } from "../../../src/ports/events.js";
import { type Commit, type Store, shardOf } from "../../../src/ports/store.js";
import { DAY_MS } from "../../../src/util/time.js";
import { day } from "../../../src/util/wording.js";
import { operatorChanges } from "../../../src/web/operator/projection.js";

const FIRST =
  "Ann Bob Carol Dmitri Eve Farid Grace Hiro Inés Jonas Kim Lena Mateo Nia Omar Priya Quinn Rosa Sven Tara";
const LAST = "Abbott Baker Chen Diaz Evans Fischer Gupta Haddad Ito Jensen";
const TOOLS = ["order_status", "bank__refund", "search_documents", "crm__update_contact", "wiki__search"];
const MODELS = ["gpt-5.4-mini", "gpt-5.4-mini", "qwen3"];
const PEOPLE = 1000;

/** This many conversations are newer than the one that failed. */
export const NEWER_THAN_FAILURE = 300;
export const UNLUCKY = { id: "U0UNLUCKY", name: "Ulla Unlucky" };
/** She signs one record in 2,500. */
export const RARE_APPROVER = { id: "U0ZOE", name: "Zoë Ångström" };

export interface Size {
  conversations: number;
  records: number;
  channels: number;
  /** How long a time they are spread over, until now. */
  spanMs: number;
}

export const COMPANY: Size = { conversations: 10_000, records: 100_000, channels: 200, spanMs: 6 * DAY_MS };

function personOf(n: number) {
  const [first, last] = [FIRST.split(" "), LAST.split(" ")];
  const own = n % PEOPLE;
  return {
    id: `U${String(own).padStart(8, "0")}`,
    name: `${first[own % 20]} ${last[Math.floor(own / 20) % 10]}`,
  };
}

function placeOf(n: number, { channels }: Size): Place {
  const own = n % channels;
  const channel = `C${String(own).padStart(8, "0")}`;
  return {
    platform: "slack",
    workspace: "T012AB3CD",
    channel,
    channelName: `team-${own}`,
    thread: `${1e9 + n}.000100`,
    direct: false,
  };
}

/** Fills a store with a company's traffic. The indexes are written by the product's own projection. */
export async function seed(store: Store, size: Size): Promise<void> {
  const settings = parseSettings("http: {console: true}");
  const start = Date.now() - size.spanMs;
  const counters = new Map<number, string[]>();
  const journals = gathering(store, 400, (items: Commit["journals"]) => ({ journals: items }));
  for (let n = 0; n < size.conversations; n++) {
    const now = start + Math.floor((n / size.conversations) * size.spanMs);
    const hasFailed = n === size.conversations - NEWER_THAN_FAILURE - 1;
    const [place, requester] = [placeOf(n, size), hasFailed ? UNLUCKY : personOf(n * n + (n >> 2))];
    const conversationId = conversationIdOf(place);
    const turn = { id: digest([conversationId], 14), openedAt: now, place, requester };
    const [model, tokens] = [MODELS[n % 3], 1000 * (1 + (n % 7))];
    const ending = hasFailed
      ? { state: "failed", code: "unauthorized", notice: "The model's server refused my API key." }
      : { state: "completed", code: "answered" };
    const events = [
      {
        type: "input",
        input: { type: "message", person: requester, place, address: place, receivedAt: now },
      },
      {
        type: "input",
        input: { type: "replied", turnId: turn.id, modelCalls: [{ endedAt: now, ms: 900, tokens, model }] },
      },
      { type: "turn", turn, ...ending },
    ];
    const change = {
      conversationId,
      conversation: { joined: true },
      now,
      settings,
      events,
    } as unknown as Change;
    await journals.add(conversationId, operatorChanges(change, "seed"));
    const who = [
      spenders.channel(place),
      spenders.user("slack", requester.id),
      spenders.model(model),
      spenders.total,
    ];
    const keys = counters.get(tokens) ?? [];
    keys.push(...who.flatMap((each) => ["tokens", "cost"].map((unit) => counterKey(unit, day(now), each))));
    counters.set(tokens, keys);
  }
  await journals.end();
  for (const [amount, keys] of counters) {
    while (keys.length > 0)
      await store.countAll(
        keys.splice(0, 1000).map((key) => ({ key, windowMs: DAY_MS })),
        amount,
      );
  }

  const audit = gathering(store, size.channels > 1 ? 50 : 500, (records) => ({
    audit: { records, keepMs: 30 * DAY_MS },
  }));
  for (let n = 0; n < size.records; n++) {
    const place = placeOf(n, size);
    await audit.add(conversationIdOf(place), [recordOf(n, place, start + (n / size.records) * size.spanMs)]);
  }
  await audit.end();
}

function recordOf(n: number, place: Place, at: number): AuditRecord {
  const time = new Date(at).toISOString();
  const tool = TOOLS[n % TOOLS.length];
  const isWrite = /refund|update/.test(tool);
  const approvers = isWrite ? [personOf(n % 17), ...(n % 2500 === 1 ? [RARE_APPROVER] : [])] : [];
  return {
    version: 1,
    callId: `${digest([String(n)], 14)}.1`,
    tool,
    effect: isWrite ? "write" : "read",
    arguments: { order: n, amount: 30, note: "The lid arrived in two pieces." },
    requester: personOf(n * 7),
    platform: place.platform,
    channel: place.channel,
    channelName: place.channelName,
    channelId: channelIdOf(place),
    thread: place.thread,
    approvers,
    ...(isWrite && {
      title: `Change order ${n}`,
      reasons: ["it makes a change"],
      votes: approvers.map((by) => ({ by, vote: "approve", version: 1, at: time })),
    }),
    outcome: n % 97 === 0 ? "failed" : "ok",
    requestedAt: time,
    startedAt: time,
    endedAt: time,
  };
}

/** Many conversations' writes to a shard go in one commit, since each commit is synced. */
export function gathering<Item>(store: Store, most: number, partsOf: (items: Item[]) => Partial<Commit>) {
  const waiting = new Map<number, Item[]>();
  async function flush(shard: number) {
    const id = `${shard.toString(16).padStart(2, "0")}-${randomUUID()}`;
    await store.commit({ ...recordCommit(id, undefined, {}, 1000), ...partsOf(waiting.get(shard) ?? []) });
    waiting.delete(shard);
  }
  return {
    async add(conversationId: string, items: Item[]) {
      const shard = shardOf(conversationId);
      waiting.set(shard, [...(waiting.get(shard) ?? []), ...items]);
      if ((waiting.get(shard)?.length ?? 0) >= most) await flush(shard);
    },
    async end() {
      for (const shard of [...waiting.keys()]) await flush(shard);
    },
  };
}
