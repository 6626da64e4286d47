import { conversationIdOf } from "../../agent/index.js";
import type { Store } from "../../ports/store.js";
import { Bell } from "../../util/async.js";
import type { Preview, WebAdapter } from "../adapter.js";
import { type Names, placeOf } from "../places.js";
import { type Entry, transcriptEndJournal } from "../transcript/entries.js";
import { readTranscript } from "../transcript/read.js";
import { ApiError } from "./errors.js";

/** How late another replica's entries may be seen. This one's own replies are seen at once. */
const POLL_MS = 250;
const MAX_FOLLOWERS = 1000;

/** One look at a conversation. Each part is there only if it has changed. */
export interface News {
  transcript?: Entry[];
  preview?: Preview;
}

export class Followers {
  #count = 0;

  constructor(
    private readonly store: Store,
    private readonly adapter: WebAdapter,
  ) {}

  checkRoom(): void {
    if (this.#count >= MAX_FOLLOWERS) {
      throw new ApiError(
        "busy",
        `${MAX_FOLLOWERS} streams and waits are open, which is the limit for one replica.`,
      );
    }
  }

  /** Looks several times a second, until the signal aborts or Errand stops. A slow reader only skips looks. */
  async *follow(names: Names, signal: AbortSignal): AsyncGenerator<News> {
    const conversationId = conversationIdOf(placeOf(names));
    const bell = new Bell();
    let preview: Preview | undefined;
    let seenEnd: string | undefined;

    const timer = setInterval(() => bell.ring(), POLL_MS);
    const unlisten = this.adapter.listen(names, (latest) => {
      preview = latest;
      bell.ring();
    });
    this.#count++;
    try {
      while (!signal.aborted && !this.adapter.stopped.aborted) {
        const [end] = await this.store.readJournal(transcriptEndJournal(conversationId));
        const transcript = end?.id === seenEnd ? undefined : await readTranscript(this.store, placeOf(names));
        seenEnd = end?.id;
        const news = { transcript, preview };
        preview = undefined;
        yield news;
        await bell.wait();
      }
    } finally {
      this.#count--;
      unlisten();
      clearInterval(timer);
    }
  }
}
