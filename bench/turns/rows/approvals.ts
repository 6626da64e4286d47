import { randomBytes, randomUUID } from "node:crypto";
import { findWaitingCards } from "../../../src/agent/approvals/waiting-cards.js";
import { createLog } from "../../../src/config/log.js";
import type { Store } from "../../../src/ports/store.js";
import { openRedis } from "../../../src/store/redis/index.js";
import {
  median,
  megabytes,
  ms,
  number,
  type Options,
  type Row,
  redisBytes,
  scaled,
  times,
} from "../figures.js";
import { type Rig, startRig } from "../rig.js";

/** What counts as the same. */
const TOLERANCE = 1.1;
const COPIES_AT_ONCE = 100;

/** Two bots, each on its own Redis, take turns alternately. */
export async function approvals(options: Options): Promise<Row[]> {
  const sides = [];
  for (const count of [scaled(100_000, options), scaled(10_000, options)]) {
    const rig = await startRig("Errand");
    await rig.ask({ tool: "refund" });
    await rig.settle();
    const before = await redisBytes(rig.redis);
    await copyWaitingApproval(rig, count - 1);
    sides.push({ rig, count, bytes: (await redisBytes(rig.redis)) - before, ms: [] as number[], peak: 0 });
  }
  for (const { rig } of sides) await rig.askMany(scaled(500, options), 10);
  for (let turn = 0; turn < scaled(500, options); turn++) {
    for (const side of sides) side.ms.push((await side.rig.ask()).ms);
  }
  for (const side of sides) {
    side.peak = (await side.rig.usage()).peakBytes;
    await side.rig.close();
  }

  const [many, few] = sides;
  const measure = `${number(many.count)} waiting approvals against ${number(few.count)}`;
  const row = (what: string, [more, fewer]: number[], format: (value: number) => string): Row => ({
    measure: `${measure}: ${what}`,
    errand: `${format(more)} against ${format(fewer)} (${times(more / fewer)})`,
    target: `the same (at most ${TOLERANCE}×)`,
    met: more <= TOLERANCE * fewer,
  });
  return [
    row("median time of a turn", [median(many.ms), median(few.ms)], ms),
    row("peak memory", [many.peak, few.peak], megabytes),
    {
      measure: `${measure}: Redis`,
      errand: sides
        .map(({ bytes, count }) => `${megabytes(bytes)} (${number(bytes / (count - 1))} bytes each)`)
        .join(" against "),
    },
  ];
}

/** Asking for each through Slack would take many minutes, so a real one is copied through the store. */
async function copyWaitingApproval(rig: Rig, copies: number) {
  const backend = await openRedis({ url: rig.redisUrl, log: createLog({ level: "error", secrets: [] }) });
  const { store } = backend;
  const [card] = await findWaitingCards(store, () => true, 1);
  const { state } = await store.load(card.conversationId);
  const original = JSON.stringify({ card, state });
  const [turnId] = card.id.split(".");
  const hex = (bytes: number) => randomBytes(bytes).toString("hex");
  const copy = () =>
    JSON.parse(original.replaceAll(card.conversationId, `${hex(10)}-${hex(8)}`).replaceAll(turnId, hex(7)));

  let left = copies;
  const lane = async () => {
    while (left-- > 0) await commit(store, copy());
  };
  await Promise.all(Array.from({ length: COPIES_AT_ONCE }, lane));
  await backend.close();
}

async function commit(store: Store, { card, state }) {
  const result = await store.commit({
    conversationId: card.conversationId,
    expected: undefined,
    revision: randomUUID(),
    state,
    consumed: 0,
    onlyIfCaughtUp: false,
    dueAt: card.expiresAt,
    keepMs: card.expiresAt - Date.now(),
    journals: [],
    audit: { records: [], keepMs: 0 },
    cards: { put: [card], remove: [] },
  });
  if (result !== "committed") throw new Error(`A copy of the approval was not stored: ${result}`);
}
