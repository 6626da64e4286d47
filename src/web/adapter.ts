import { EventEmitter } from "node:events";
import type { Adapter, Intake, Parcel } from "../ports/adapter.js";
import type { Content } from "../ports/content.js";
import type { Address, Attachment, ClickEvent, Person, PlatformEvent } from "../ports/events.js";
import { addressOf, type Names, placeOf, privateAddressOf, readerAt } from "./places.js";
import { WEB } from "./platform.js";
import type { Suggestion } from "./transcript/entries.js";

export type Deed =
  | { type: "message"; text: string; attachments?: Attachment[] }
  /** What is said to a private card is as private as the card. */
  | (Pick<ClickEvent, "type" | "controlId" | "text" | "values"> & { isPrivate: boolean })
  | { type: "stop"; all?: boolean };

interface Refusal {
  /** Its conversation is full, or the store is. */
  code: "busy" | "unavailable";
  reason: string;
}

export interface Preview {
  /** That of the message which will replace it. */
  key: string;
  markdown: string;
}

export interface WebAdapter extends Adapter<Content> {
  /** Aborts when the adapter stops. */
  readonly stopped: AbortSignal;
  readonly suggestions?: Suggestion[];
  /** Resolves once the event is stored or known to be a repeat, or else with the reason why it was turned away. */
  submit(names: Names, person: Person, key: string, deed: Deed): Promise<Refusal | undefined>;
  /** Calls back when this process sends or previews something there. The result ends that. */
  listen(names: Names, listener: (preview?: Preview) => void): () => void;
}

/**
 * What callers see is the transcript, which the agent commits together with each message. So there
 * is nothing to deliver: sending only tells the readers in this process to look.
 */
export function createWebAdapter(suggestions?: Suggestion[]): WebAdapter {
  const news = new EventEmitter().setMaxListeners(0);
  const stopping = new AbortController();
  /** The intake says why it turns an event away by whispering to that event's own address. */
  const whispers = new WeakMap<Address, string>();
  let intake: Intake | undefined;

  const topicOf = ({ channel, thread = "" }: Address): string => `${channel}/${thread}`;
  const announce = async ({ to }: Pick<Parcel<Content>, "to">): Promise<void> => void news.emit(topicOf(to));

  return {
    platform: WEB,
    stopped: stopping.signal,
    suggestions,
    async start(given) {
      intake = given;
    },
    stop: async () => stopping.abort(),
    isReady: () => intake !== undefined && !stopping.signal.aborted,

    async submit(names, person, key, deed) {
      if (!intake) throw new Error("The web adapter has not started.");
      const event = eventOf(names, person, key, deed);
      const isKnown = await intake.accept(event);
      const reason = whispers.get(event.address);
      return reason === undefined ? undefined : { code: isKnown ? "busy" : "unavailable", reason };
    },
    listen(names, listener) {
      const topic = topicOf(addressOf(names));
      news.on(topic, listener);
      return () => void news.off(topic, listener);
    },

    describe: async (message) => message,
    readThread: async () => [],
    groupsOf: async () => [],
    takesBinaryFiles: true,
    render: (content) => [content],
    post: (parcel) => announce(parcel).then(() => parcel.key),
    // It was in the transcript from the commit that made it.
    timeOf: () => 0,
    edit: announce,
    remove: (to) => announce({ to }),
    find: async () => undefined,
    async preview({ to, key, part }) {
      // Every reader of the conversation gets its previews.
      if (readerAt(to)) return undefined;
      news.emit(topicOf(to), { key: key.slice(0, key.lastIndexOf(".")), markdown: part.markdown });
      // With no id to record, a preview costs no commit.
      return undefined;
    },
    async whisper(to, _personId, markdown) {
      whispers.set(to, markdown);
      await announce({ to });
    },
    privateAddress: async (person, place) => privateAddressOf(place, person.id),
    showWorking: async () => {},
  };
}

function eventOf(names: Names, person: Person, key: string, deed: Deed): PlatformEvent {
  const common = { key, at: Date.now(), person, address: addressOf(names) };
  if (deed.type === "click") {
    const { isPrivate, ...click } = deed;
    return {
      ...common,
      ...click,
      ...(isPrivate && { address: privateAddressOf(common.address, person.id) }),
    };
  }
  const place = placeOf(names);
  if (deed.type === "stop") return { ...common, ...deed, place };
  return { ...common, ...deed, place, addressed: true, mentions: [], hasEarlier: false };
}
