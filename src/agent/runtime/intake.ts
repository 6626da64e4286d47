import type { Adapter, Intake } from "../../ports/adapter.js";
import type { Card } from "../../ports/content.js";
import type { PlatformEvent } from "../../ports/events.js";
import type { AppendResult, Backend } from "../../ports/store.js";
import { WEB, WEB_PREFIX } from "../../ports/web.js";
import { clip } from "../../util/text.js";
import { DAY_MS } from "../../util/time.js";
import { isOperator } from "../access/rules.js";
import { STALE_CARD } from "../approvals/decisions.js";
import { bareWords } from "../commands/parse.js";
import { conversationIdOf, digest, parseControlId } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { ReceivedEvent } from "./events.js";
import { loadConversation } from "./format.js";
import type { StoredEvent } from "./inputs.js";
import type { Services } from "./services.js";

/** If the wake is lost, the sweep finds the event this much later. */
const WAKE_GRACE_MS = 1000;
const ONCE_MS = 30 * DAY_MS;
const INBOX_FULL = `I have ${LIMITS.inboxDepth} unread messages here, which is my limit. Please send that again in a moment.`;

/** The one way in. It only stores and wakes, so that the platform can be acknowledged at once. */
export function createIntake(adapter: Adapter, backend: Backend, { settings, log }: Services): Intake {
  const { store } = backend;
  const listensToApps = [...settings.channels.values()].some(({ listen }) => listen?.length);

  /** For an event that is not stored, and so has no outbox to be answered from. */
  function turnAway(event: PlatformEvent, markdown: string): void {
    adapter
      .whisper(event.address, event.person.id, markdown, digest([event.key], 14))
      .catch((error: unknown) => log.warn({ err: error }, "could not say why an event was refused"));
  }

  return {
    async accept(event) {
      if (crossesWebBorder(adapter, event)) {
        throw new Error(`Only the web platform has ${WEB_PREFIX} ids, and it has no others.`);
      }
      if (isOperator(event.person) && adapter.platform !== "terminal") {
        throw new Error("Only the terminal has the id terminal.");
      }
      if (event.person.app && !(listensToApps && event.type === "message")) return false;
      const conversationId =
        event.type === "click"
          ? parseControlId(event.controlId)?.conversationId
          : conversationIdOf(event.place);
      if (!conversationId) {
        turnAway(event, STALE_CARD);
        return false;
      }
      const result = await append(backend, conversationId, event.key, received(event));
      if (result === "full") {
        log.warn({ conversation: conversationId, code: "inbox_full" }, "event refused");
        if (event.type !== "message" || event.addressed) turnAway(event, INBOX_FULL);
      }
      return result !== "unknown";
    },

    async inspect(place) {
      const { conversation, inbox } = await loadConversation(store, conversationIdOf(place));
      const { turns, outbox } = conversation;
      return {
        busy:
          inbox.length > 0 ||
          turns.some((turn) => turn.state === "running") ||
          outbox.some(({ status }) => status !== "sent"),
        cards: outbox
          .filter(({ keep, status, to }) => keep && status === "sent" && to.channel === place.channel)
          .map(({ content }) => content)
          .filter((content): content is Card => content !== undefined && "controls" in content),
      };
    },

    once: async (key) => (await store.count(`once:${adapter.platform}:${key}`, 1, ONCE_MS)).total === 1,
    setBookmark: (key, value) => store.setBookmark(adapter.platform, key, value),
    bookmarks: () => store.bookmarks(adapter.platform),
  };
}

export async function postEvent(
  backend: Backend,
  conversationId: string,
  key: string,
  event: StoredEvent,
): Promise<void> {
  if ((await append(backend, conversationId, key, event)) === "full") throw new Error("The inbox is full.");
}

/** The rules go by ids and platforms, so a web event may borrow neither, nor lend its own. */
function crossesWebBorder({ platform }: Adapter, event: PlatformEvent): boolean {
  const spots = event.type === "click" ? [event.address] : [event.address, event.place];
  const areWeb = [event.person.id.startsWith(WEB_PREFIX), ...spots.map((spot) => spot.platform === WEB)];
  return areWeb.some((isWeb) => isWeb !== (platform === WEB));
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

async function append(
  backend: Backend,
  conversationId: string,
  key: string,
  event: StoredEvent,
): Promise<AppendResult> {
  // A flood of messages must leave room for the click or the stop that ends it.
  const isOrdinary = event.type === "message" && bareWords(event.text) !== "stop";
  const result = await backend.store.append({
    conversationId,
    key,
    event,
    dueAt: Date.now() + WAKE_GRACE_MS,
    maxDepth: isOrdinary ? LIMITS.inboxDepth : 2 * LIMITS.inboxDepth,
    onlyIfKnown: event.type === "message" && !event.addressed && !event.person.app,
  });
  if (result === "stored") void backend.scheduler.wake(conversationId);
  return result;
}
