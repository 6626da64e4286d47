import {
  activitiesOf,
  type Change,
  type DomainEvent,
  idForEvent,
  shardJournal,
  spenders,
  turnIdOf,
  USAGE_DAYS,
  whyEnded,
  whyRefused,
  whyTroubled,
} from "../../agent/index.js";
import { type JournalChange, shardOf } from "../../ports/store.js";
import { DAY_MS, MINUTE_MS } from "../../util/time.js";
import {
  type DeliveryEntry,
  RECENT,
  REQUESTS,
  type RequestEntry,
  SPENDERS,
  type SpenderEntry,
  TIMELINE_DAYS,
  type TimelineEntry,
  timelineJournal,
} from "./indexes.js";

/** How long after its next try a delay is still shown, if nothing has renewed or ended it. */
const DELAY_SHOWN_MS = 5 * MINUTE_MS;

/** What a commit adds to the console's indexes. `stamp` is unique to the commit. */
export function operatorChanges(change: Change, stamp: string): JournalChange[] {
  const { conversationId, conversation, events, now } = change;
  const requests = new Map(
    events.flatMap((event) => requestsAfter(event, change)).map((each) => [each.id, each]),
  );
  const shard = shardOf(conversationId);
  const deliveries = events.flatMap((event) => deliveryChanges(event, change));
  // Errand was never addressed here, as under an app's post that no rule wanted.
  if (!conversation.joined && requests.size === 0) return deliveries;

  const changes = [...timelineChanges(change, stamp), ...deliveries, ...spenderChanges(change)];
  for (const request of requests.values()) {
    changes.push(REQUESTS.remove(shard, request.at, request.id), ...REQUESTS.add(shard, request.at, request));
  }
  const latest = [...requests.values()].at(-1);
  if (!latest) return changes;
  const { place, person, state, code } = latest;
  const journal = shardJournal(shard, RECENT);
  const entry = {
    id: conversationId,
    expiresAt: now + keepMsOf(change),
    at: now,
    place,
    person,
    state,
    code,
  };
  return [...changes, { type: "remove", journal, ids: [conversationId] }, { type: "append", journal, entry }];
}

const keepMsOf = ({ settings }: Change): number =>
  Math.min(TIMELINE_DAYS * DAY_MS, settings.retention.historyMs);

function timelineChanges(change: Change, stamp: string): JournalChange[] {
  const { conversationId, events, now } = change;
  const [place] = events.flatMap((event) =>
    event.type === "input" && event.input.type === "message" ? event.input.place : [],
  );
  return activitiesOf(change).map((activity, index) => {
    const entry: TimelineEntry = {
      id: `${stamp}-${index}`,
      expiresAt: now + keepMsOf(change),
      at: activity.type === "model" ? activity.endedAt : now,
      ...activity,
      ...(activity.type === "received" && { place }),
    };
    return { type: "append", journal: timelineJournal(conversationId), entry };
  });
}

function requestsAfter(event: DomainEvent, change: Change): RequestEntry[] {
  const { conversationId: conversation, now, settings } = change;
  const madeAt = (at: number) => ({ conversation, at, expiresAt: at + keepMsOf(change) });
  if (event.type === "turn") {
    const { turn, state, code } = event;
    const person = { id: turn.requester.id, name: turn.requester.name };
    return [
      { id: turn.id, ...madeAt(turn.openedAt), place: turn.place, person, state, code, ...whyEnded(event) },
    ];
  }
  const refusal = refusalIn(event);
  if (refusal?.event.type !== "message") return [];
  const { key, place, person } = refusal.event;
  return [
    {
      id: idForEvent(conversation, key),
      ...madeAt(now),
      place,
      person: { id: person.id, name: person.name },
      state: "refused",
      code: refusal.code,
      ...whyRefused(refusal, settings),
    },
  ];
}

/** A schedule that is refused has no event of its own. */
function refusalIn(event: DomainEvent): Parameters<typeof whyRefused>[0] | undefined {
  if (event.type === "refused") return event;
  if (event.type !== "input" || event.input.type !== "message") return undefined;
  const { scheduled, refusal, refusalCode = "refused" } = event.input;
  return scheduled && refusal ? { event: event.input, code: refusalCode, markdown: refusal } : undefined;
}

function deliveryChanges(event: DomainEvent, change: Change): JournalChange[] {
  const { conversationId, now } = change;
  const shard = shardOf(conversationId);
  // A refusal's key is its request's id.
  const idOf = (key: string): string => `${key}!`;
  if (event.type === "input" && event.input.type === "delivered") {
    return [REQUESTS.remove(shard, now, idOf(event.input.key))];
  }
  // A message that could not be changed has still arrived.
  if (event.type !== "trouble" || event.code === "interrupted" || event.message.status === "changed")
    return [];
  const { key, retryAt = now } = event.message;
  const isFinal = event.code === "delivery_failed";
  const entry: DeliveryEntry = {
    id: idOf(key),
    expiresAt: isFinal ? now + keepMsOf(change) : retryAt + DELAY_SHOWN_MS,
    request: turnIdOf(key),
    delivery: isFinal ? "undelivered" : "delayed",
    ...whyTroubled(event),
  };
  return [REQUESTS.remove(shard, now, entry.id), ...REQUESTS.add(shard, now, entry)];
}

/** Whenever a turn changes state, so that those who hold a reservation are listed before it is taken. */
function spenderChanges(change: Change): JournalChange[] {
  const { conversationId, events, now } = change;
  const expiresAt = now + USAGE_DAYS * DAY_MS;
  const payers = events.flatMap((event): SpenderEntry[] => {
    if (event.type !== "turn") return [];
    const { place, requester } = event.turn;
    const { platform } = place;
    const person = { id: requester.id, name: requester.name };
    return [
      { id: spenders.channel(place), expiresAt, place: { ...place, thread: undefined } },
      { id: spenders.user(platform, person.id), expiresAt, platform, person },
    ];
  });
  const models = activitiesOf(change).flatMap((activity): SpenderEntry[] =>
    activity.type === "model" && activity.model
      ? [{ id: spenders.model(activity.model), expiresAt, model: activity.model }]
      : [],
  );
  const entries = new Map([...payers, ...models].map((entry) => [entry.id, entry]));
  return [...entries.values()].flatMap((entry) => SPENDERS.add(shardOf(conversationId), now, entry));
}
