import { follow, get, post, query, randomName } from "../api.js";
import { messageOf } from "../format.js";
import type { Entry, Preview, Room } from "../wire.js";
import type { Filled } from "./form.js";
import { type Shown, Transcript } from "./transcript.js";

const RECONNECT_MS = 2000;

interface Listener {
  /** The transcript is loaded. The id is for its timeline. */
  loaded(id: string): void;
  changed(): void;
  /** Why the conversation cannot be followed, or "" once it can be again. */
  trouble(message: string): void;
}

/** One conversation as one person sees it, through the agent's routes. */
export class ChatClient {
  readonly transcript: Transcript;
  /** A message that may or may not have arrived. Sending it again reuses its key. */
  private unsure: { text: string; key: string } | undefined;

  constructor(
    private readonly room: Room,
    private readonly person: string,
  ) {
    this.transcript = new Transcript(person);
  }

  async say(text: string): Promise<void> {
    const key = this.unsure?.text === text ? this.unsure.key : randomName(16);
    const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
    this.unsure = { text, key };
    await post(this.path("/messages"), { person: this.person, text, timeZone }, key);
    this.unsure = undefined;
  }

  answer(interaction: string, action: string, filled?: Filled): Promise<void> {
    return post(this.path(`/interactions/${encodeURIComponent(interaction)}`), {
      person: this.person,
      action,
      ...filled,
    });
  }

  stop(): Promise<void> {
    return post(this.path("/cancel"), { person: this.person });
  }

  /** Keeps the transcript up to date, across restarts of the server, until the signal aborts. */
  async watch(signal: AbortSignal, listener: Listener): Promise<void> {
    while (!signal.aborted) {
      try {
        const { id, entries, waiting } = await get<{ id: string; entries: Entry[]; waiting: Shown[] }>(
          this.path("", true),
          signal,
        );
        for (const entry of entries) this.transcript.add(entry);
        this.transcript.addWaiting(waiting);
        listener.loaded(id);
        await follow<Entry | Preview>(this.path("/events", true), signal, {
          open: () => listener.trouble(""),
          event: (entry) => {
            this.transcript.add(entry);
            listener.changed();
          },
        });
      } catch (error) {
        if (!signal.aborted) listener.trouble(messageOf(error));
      }
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  private path(route: string, isRead = false): string {
    const { conversation, channel } = this.room;
    const reading = isRead && { after: this.transcript.lastId, person: this.person };
    return `conversations/${encodeURIComponent(conversation)}${route}${query({ channel, ...reading })}`;
  }
}
