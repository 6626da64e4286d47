import { follow, get, getFile, post, postFiles, query, randomName } from "../api.js";
import { drafts } from "../drafts.js";
import { messageOf } from "../format.js";
import type { Conversation, Entry, Preview, Room } from "../wire.js";
import type { Filled } from "./form.js";
import { Transcript } from "./transcript.js";

const RECONNECT_MS = 2000;

interface Listener {
  loaded(conversation: Conversation): void;
  changed(): void;
  /** Why the conversation cannot be followed, or "" once it can be again. */
  trouble(message: string): void;
}

/** One conversation as one person sees it, through the agent's routes. */
export class ChatClient {
  readonly transcript: Transcript;
  /** A message that may or may not have arrived. Sending it again reuses its key. */
  private unsure: { message: string; key: string } | undefined;

  constructor(
    private readonly room: Room,
    readonly person: string,
  ) {
    this.transcript = new Transcript(person);
  }

  async say(text: string, files: File[], person = this.person): Promise<void> {
    const message = JSON.stringify([
      person,
      text,
      files.map(({ name, size, lastModified }) => [name, size, lastModified]),
    ]);
    const key = this.unsure?.message === message ? this.unsure.key : randomName(16);
    const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
    this.unsure = { message, key };
    const fields = { person, text, timeZone };
    const path = this.path("/messages");
    await (files.length > 0 ? postFiles(path, fields, files, key) : post(path, fields, key));
    this.unsure = undefined;
  }

  answer(interaction: string, action: string, filled?: Filled): Promise<void> {
    return post(this.path(`/interactions/${encodeURIComponent(interaction)}`), {
      person: this.person,
      action,
      ...filled,
    });
  }

  file(key: string): Promise<Blob> {
    return getFile(this.path(`/files/${encodeURIComponent(key)}`, { person: this.person }));
  }

  /** A request that waits on a card stays. */
  stop(): Promise<void> {
    return post(this.path("/cancel"), { person: this.person, all: false });
  }

  /** Keeps the transcript up to date, across restarts of the server, until the signal aborts. */
  async watch(signal: AbortSignal, listener: Listener): Promise<void> {
    while (!signal.aborted) {
      const cleared = new AbortController();
      try {
        const conversation = await get<Conversation>(this.readingPath(""), signal);
        for (const entry of conversation.entries) this.take(entry);
        this.transcript.setWaiting(conversation.waiting);
        listener.loaded(conversation);
        await follow<Entry | Preview>(
          this.readingPath("/events"),
          AbortSignal.any([signal, cleared.signal]),
          {
            open: () => listener.trouble(""),
            event: (entry) => {
              this.take(entry);
              listener.changed();
              // Only reading it anew tells which cards still wait.
              if (entry.type === "cleared") cleared.abort();
            },
          },
        );
      } catch (error) {
        if (!signal.aborted && !cleared.signal.aborted) listener.trouble(messageOf(error));
      }
      if (!cleared.signal.aborted) await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  private take(entry: Entry | Preview): void {
    this.transcript.add(entry);
    if ("open" in entry && !entry.open) drafts.drop(`${entry.interaction}/`);
  }

  private readingPath(route: string): string {
    return this.path(route, { after: this.transcript.lastId, person: this.person, fileText: "false" });
  }

  private path(route: string, parameters: Record<string, string | undefined> = {}): string {
    const { conversation, channel } = this.room;
    return `conversations/${encodeURIComponent(conversation)}${route}${query({ channel, ...parameters })}`;
  }
}
