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

/** One conversation, through the agent's routes. */
export class ChatClient {
  readonly transcript = new Transcript();
  /** A message that may or may not have arrived. Sending it again reuses its key. */
  private unsure: { person: string; text: string; key: string } | undefined;

  constructor(private readonly room: Room) {}

  async say(person: string, text: string): Promise<void> {
    const isRepeat = this.unsure?.person === person && this.unsure.text === text;
    const key = (isRepeat && this.unsure?.key) || randomName(16);
    const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
    this.unsure = { person, text, key };
    await post(this.path("/messages"), { person, text, timeZone }, key);
    this.unsure = undefined;
  }

  answer(person: string, interaction: string, action: string, filled?: Filled): Promise<void> {
    return post(this.path(`/interactions/${encodeURIComponent(interaction)}`), { person, action, ...filled });
  }

  stop(person: string): Promise<void> {
    return post(this.path("/cancel"), { person });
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
        listener.trouble(messageOf(error));
      }
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  private path(route: string, resume = false): string {
    const { conversation, channel } = this.room;
    const after = resume ? this.transcript.lastId : undefined;
    return `conversations/${encodeURIComponent(conversation)}${route}${query({ channel, after })}`;
  }
}
