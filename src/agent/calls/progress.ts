import { pause } from "../../util/async.js";
import { LIMITS } from "../limits.js";
import type { Job } from "../runtime/services.js";
import type { Call } from "./state.js";

/** A quicker call goes from approved to done in one edit of its card, and its own words are not shown. */
const RUNNING_MS = 750;
const WORDS_GAP_MS = 2000;
const LONGEST_GAP_MS = 60_000;

/** Reports that a call still runs, until it has ended. Nothing depends on it. */
export class Progress {
  #startedAt = 0;
  #words: string | undefined;

  constructor(
    private readonly call: Call,
    private readonly ended: AbortSignal,
    private readonly job: Pick<Job, "report">,
  ) {}

  begin(): void {
    this.#startedAt = Date.now();
    if (this.call.approved) void this.#markCard();
    void this.#tick();
  }

  /** The tool's own account of how far it is. */
  say(words: string): void {
    const isFirst = this.#words === undefined;
    this.#words = words;
    if (isFirst) void this.#relay();
  }

  async #markCard(): Promise<void> {
    if (await pause(RUNNING_MS, this.ended)) await this.#report({});
  }

  async #tick(): Promise<void> {
    for (
      let gap: number = LIMITS.quickRequestMs;
      await pause(gap, this.ended);
      gap = Math.min(gap * 2, LONGEST_GAP_MS)
    )
      await this.#notify();
  }

  async #relay(): Promise<void> {
    let shown: string | undefined;
    for (let gap = RUNNING_MS; await pause(gap, this.ended); gap = WORDS_GAP_MS) {
      if (shown === this.#words) continue;
      shown = this.#words;
      await this.#notify();
    }
  }

  #notify(): Promise<void> {
    return this.#report({ elapsedMs: Date.now() - this.#startedAt, progress: this.#words });
  }

  #report(news: { elapsedMs?: number; progress?: string }): Promise<void> {
    return this.job.report({ type: "call_running", callId: this.call.id, ...news }).catch(() => undefined);
  }
}
