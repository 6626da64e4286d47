import PQueue from "p-queue";
import { channelTokens, findWaitingCards } from "../../agent/index.js";
import type { Place } from "../../ports/events.js";
import { ALL_SHARDS, type Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { day } from "../../util/wording.js";
import { namesAt } from "../places.js";
import { WEB } from "../platform.js";
import {
  type ActiveChannel,
  activeChannelJournal,
  type RecentConversation,
  recentJournal,
  type TimelineEvent,
  timelineJournal,
} from "../timeline.js";

const MOST_APPROVALS = 200;
/** So that a chart of many channels does not hold up the turns that share the connection. */
const COUNTERS_AT_ONCE = 100;

export interface HealthReport {
  ready: boolean;
  draining: boolean;
  adapters: { platform: string; ready: boolean }[];
  /** `problem` says why it cannot take or wake work, though it may answer. */
  store: { name: string; reachable: boolean; problem?: string };
  model?: string;
  mcp: { name: string; state: string; tools: number; problem?: string }[];
  documents: HealthReport["skills"] & { indexing: boolean };
  skills: { count: number; problems: { file: string; reason: string }[] };
}

type Spot = Omit<Place, "workspace">;

const iso = (at: number): string => new Date(at).toISOString();

export async function waitingApprovals(store: Store) {
  const cards = await findWaitingCards(store, () => true, Number.POSITIVE_INFINITY);
  const recent = cards.length > 0 ? await readShards<RecentConversation>(store, recentJournal) : [];
  const channelNames = new Map(recent.map(({ place }) => [place.channel, place.channelName]));
  const approvals = cards
    .sort((a, b) => a.openedAt - b.openedAt)
    .slice(0, MOST_APPROVALS)
    .map(({ address, policy, ...card }) => ({
      interaction: card.id,
      conversation: card.conversationId,
      tool: card.tool,
      brief: card.brief,
      reasons: card.reasons,
      requester: card.requesterId,
      place: showPlace({ ...address, direct: card.inDm, channelName: channelNames.get(address.channel) }),
      routed: card.routed,
      openedAt: iso(card.openedAt),
      expiresAt: iso(card.expiresAt),
      quorum: policy.quorum,
      approvers: policy.approvers,
      votes: card.voterIds,
    }));
  return { approvals, total: cards.length };
}

export async function recentConversations(store: Store, limit: number) {
  return (await readShards<RecentConversation>(store, recentJournal))
    .sort((a, b) => b.at - a.at)
    .slice(0, limit)
    .map(({ id, place, person, state, code, at }) => ({
      id,
      place: showPlace(place),
      person,
      state,
      code,
      at: iso(at),
    }));
}

export async function timelineOf(store: Store, conversationId: string) {
  const events = (await store.readJournal(timelineJournal(conversationId))) as TimelineEvent[];
  return events
    .sort((a, b) => a.at - b.at)
    .map(({ expiresAt: _keptUntil, at, ...event }) => ({ ...event, at: iso(at) }));
}

export async function tokenUse(store: Store, dayCount: number) {
  const days = Array.from({ length: dayCount }, (_, ago) => day(Date.now() - ago * DAY_MS)).reverse();
  const active = await readShards<ActiveChannel>(store, activeChannelJournal);
  const channels = new Map<string, { platform: string; label: string; tokens: number[]; total: number }>();
  const add = async ({ place, day: date }: ActiveChannel): Promise<void> => {
    const used = await channelTokens(store, place, date);
    if (used === 0) return;
    const { platform } = place;
    const label = labelOf(place);
    const row = channels.get(platform + label) ?? { platform, label, tokens: days.map(() => 0), total: 0 };
    const tokens = row.tokens.map((sum, index) => (days[index] === date ? sum + used : sum));
    channels.set(platform + label, { ...row, tokens, total: row.total + used });
  };
  await new PQueue({ concurrency: COUNTERS_AT_ONCE }).addAll(
    active.filter((channel) => days.includes(channel.day)).map((channel) => () => add(channel)),
  );
  return { days, channels: [...channels.values()].sort((a, b) => b.total - a.total) };
}

async function readShards<Item>(store: Store, journalOf: (shard: number) => string): Promise<Item[]> {
  return (await Promise.all(ALL_SHARDS.map((shard) => store.readJournal(journalOf(shard))))).flat() as Item[];
}

function showPlace(spot: Spot) {
  const { platform, channel, thread } = spot;
  return {
    platform,
    channel,
    thread,
    label: labelOf(spot),
    web: platform === WEB ? namesAt(spot) : undefined,
  };
}

function labelOf({ direct, channelName, channel }: Spot): string {
  if (direct) return "DM";
  return channelName === undefined ? channel : `#${channelName}`;
}
