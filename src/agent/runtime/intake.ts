import { LRUCache } from "lru-cache";
import type { Adapter, Intake } from "../../ports/adapter.js";
import type { PlatformEvent } from "../../ports/events.js";
import type { Settings } from "../../ports/settings.js";
import { type AppendResult, type Backend, StoreFullError } from "../../ports/store.js";
import { clip } from "../../util/text.js";
import { DAY_MS, MINUTE_MS } from "../../util/time.js";
import { findCard, STALE_CARD } from "../approvals/open-cards.js";
import { isStop, voteIn } from "../commands/parse.js";
import { cardsIn } from "../delivery/state.js";
import { homeOf } from "../home/home.js";
import { reportTo } from "../home/visit.js";
import { conversationIdOf, digest, parseControlId } from "../ids.js";
import { INBOX_FULL, LIMITS } from "../limits.js";
import { append } from "./append.js";
import type { ReceivedEvent } from "./events.js";
import { loadConversation } from "./format.js";
import type { ReadAhead } from "./read-ahead.js";
import type { Services } from "./services.js";

const ONCE_MS = 30 * DAY_MS;
const STORE_FULL =
  "My storage is full, so I could not take that in. Please send it again once an admin has made room.";
/** The one way in. It only stores and wakes, so that the platform can be acknowledged at once. */
export function createIntake(
  adapter: Adapter,
  backend: Backend,
  services: Services,
  readAhead: ReadAhead,
): Intake {
  const { store } = backend;
  const { log } = services;
  const listensToApps = (): boolean =>
    [...services.settings.channels.values()].some(({ listen }) => listen?.length);

  /** Slack sends a mention twice, and one early wake is enough. */
  const seen = new LRUCache<string, true>({ max: 1000 });

  async function appendReceived(conversationId: string, event: ReceivedEvent): Promise<AppendResult> {
    const isLikelyNew = (event.type !== "message" || event.addressed) && !seen.has(event.key);
    const wakesAtOnce = isLikelyNew && backend.scheduler.keepsOrder === true;
    const appending = append(backend, conversationId, event.key, event, { wakesAtOnce });
    if (wakesAtOnce) {
      seen.set(event.key, true);
      readAhead.expect(conversationId, event);
    }
    const result = await appending;
    if (result !== "duplicate" || event.type !== "message" || !event.edited) return result;
    // Only its conversation knows whether the first version of an edited message was answered.
    return append(backend, conversationId, `edited:${event.key}`, { ...event, isRepeat: true });
  }

  /** For an event that is not stored, and so has no outbox to be answered from. */
  async function turnAway(event: PlatformEvent, markdown: string): Promise<void> {
    const key = digest([event.key], 14);
    // A store that is full may be unable to count, and twice is better than never.
    const [times] = await store
      .countAll([{ key: `refused:${key}:${event.at}`, windowMs: MINUTE_MS }], 1)
      .catch(() => [1]);
    if (times !== 1 || !(await isForErrand(event))) return;
    adapter
      .whisper(event.address, event.person.id, markdown, key)
      .catch((error: unknown) => log.warn({ err: error }, "could not say why an event was refused"));
  }

  async function isForErrand(event: PlatformEvent): Promise<boolean> {
    if (event.type !== "message" || event.addressed) return true;
    const { listeningTo, turns } = (await loadConversation(store, conversationIdOf(event.place)))
      .conversation;
    const isDecision = isStop(event.text) || voteIn(event.text) !== undefined;
    return listeningTo.includes(event.person.id) || (isDecision && turns.length > 0);
  }

  return {
    async accept(event) {
      checkOrigin(services.settings, adapter.platform, event);
      if (event.person.app && !(event.type === "message" && !event.edited && listensToApps())) return false;
      // Older than that, the store may have forgotten that it was answered.
      if (event.type === "message" && event.edited && Date.now() - event.at > LIMITS.editedMessageMs)
        return false;
      const conversationId =
        event.type === "click"
          ? parseControlId(event.controlId)?.conversationId
          : conversationIdOf(event.place);
      if (!conversationId) {
        await turnAway(event, STALE_CARD);
        return false;
      }
      const result = await appendReceived(conversationId, received(event)).catch((error: unknown) => {
        if (error instanceof StoreFullError) return error;
        throw error;
      });
      if (result instanceof StoreFullError) {
        log.error({ conversation: conversationId, code: "store_full", err: result }, "event refused");
        await turnAway(event, STORE_FULL);
        return false;
      }
      if (result === "full") {
        log.warn({ conversation: conversationId, code: "inbox_full" }, "event refused");
        await turnAway(event, INBOX_FULL);
      }
      return result !== "unknown";
    },

    async retract(place, messageKey) {
      await append(backend, conversationIdOf(place), `deleted:${messageKey ?? place.thread}`, {
        type: "retracted",
        messageKey,
      });
    },

    report: (visitor, command) => reportTo(visitor, command, services),
    home: (visitor, canRead) => homeOf(visitor, canRead, services),

    async inspect(place) {
      const { conversation, inbox } = await loadConversation(store, conversationIdOf(place));
      const { turns, outbox, releases = [] } = conversation;
      return {
        busy:
          inbox.length + releases.length > 0 ||
          turns.some((turn) => turn.state === "running") ||
          outbox.some(({ status }) => status !== "sent"),
        cards: cardsIn(outbox.filter(({ status, to }) => status === "sent" && to.channel === place.channel)),
      };
    },

    async formOf(id, person) {
      const target = parseControlId(id);
      if (!target) return undefined;
      const { outbox, turns } = (await loadConversation(store, target.conversationId)).conversation;
      const card = findCard(turns, target.interactionId);
      // It may hold what its requester typed before. Without a form, the click is refused like any other.
      if (card?.call.need && person && person.id !== card.turn.requester.id) return undefined;
      return cardsIn(outbox)
        .flatMap(({ controls }) => controls)
        .find((control) => control.id === id)?.form;
    },

    once: async (key) => (await store.count(`once:${adapter.platform}:${key}`, 1, ONCE_MS)).total === 1,
    setBookmark: (key, value) => store.setBookmark(adapter.platform, key, value),
    bookmarks: () => store.bookmarks(adapter.platform),
  };
}

/** The rules go by ids and platforms, so a platform that reserves its own neither lends them nor borrows others. */
function checkOrigin({ platforms }: Settings, sender: string, event: PlatformEvent): void {
  const spots = event.type === "click" ? [event.address] : [event.address, event.place];
  for (const { name, reserves } of platforms.values()) {
    if (!reserves) continue;
    const areIts = [reserves(event.person.id), ...spots.map(({ platform }) => platform === name)];
    if (areIts.includes(name !== sender)) {
      throw new Error(`The ${sender} adapter used an id or an address that only another platform may use.`);
    }
  }
}

function received(event: PlatformEvent): ReceivedEvent {
  const receivedAt = Date.now();
  // An app cannot be asked to send a shorter one.
  if (event.type === "message" && event.person.app) {
    return { ...event, receivedAt, text: clip(event.text, LIMITS.appPostCharacters) };
  }
  const tooLong = event.type === "message" && event.text.length > LIMITS.messageCharacters;
  return tooLong ? { ...event, receivedAt, tooLong, text: "" } : { receivedAt, ...event };
}
