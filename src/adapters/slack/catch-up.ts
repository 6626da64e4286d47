import type { WebClient } from "@slack/web-api";
import PQueue from "p-queue";
import { DeliveryError, type Excerpt, type HistoryQuery, isRateLimit } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Remark } from "../../ports/events.js";
import { pause } from "../../util/async.js";
import { day, plural } from "../../util/wording.js";
import { ignoring } from "./client.js";
import type { Directory } from "./directory.js";
import type { Identity } from "./identity.js";
import { millisOf } from "./ids.js";
import { permalinkOf, type Target } from "./links.js";
import type { Posted } from "./message-text.js";
import { type Bounds, boundsOf, type Reading, readMessages } from "./pages.js";
import type { Quota } from "./quota.js";
import { isRemark, type Remarks } from "./remarks.js";

/** Of the 50 calls a minute that Slack allows each method. The rest is for first mentions and lost replies. */
const SHARE = 40;
const CONCURRENCY = 4;
const POLL_MS = 250;
const MAX_THREADS = 200;
const MAX_REPLIES = 200;
const MOST_LINKED_GAPS = 5;

interface Dependencies {
  client: WebClient;
  quota: Quota;
  directory: Directory;
  remarks: Remarks;
  self: Identity;
}

interface Thread {
  parent: Posted;
  replies: Posted[];
}

/** One reading of a channel with its threads, or of one thread. */
export class CatchUp {
  readonly #gaps: string[] = [];

  constructor(
    private readonly deps: Dependencies,
    private readonly target: Target,
    private readonly query: HistoryQuery,
    private readonly signal: AbortSignal,
  ) {}

  async read(): Promise<Excerpt> {
    const { message } = this.target;
    const threads = message ? [await this.#linkedThread(message)] : await this.#channel();
    const messages = threads.flatMap(({ parent, replies }) => [parent, ...replies]);
    await this.deps.directory.expect(messages.flatMap(({ user }) => user ?? []));
    const remarks = await Promise.all(threads.map((thread) => this.#remarksOf(thread)));
    return { remarks: remarks.flat(), gaps: this.#gaps };
  }

  async #linkedThread({ ts, thread }: NonNullable<Target["message"]>): Promise<Thread> {
    const reading = await this.#messages(thread, {}).catch(ignoring("thread_not_found"));
    const [parent] = reading?.messages ?? [];
    if (!reading || !parent) throw new RefusedError("That message has been deleted, or the link is wrong.");
    // Given a reply, Slack answers with that alone.
    if (thread === ts && parent.thread_ts && parent.thread_ts !== parent.ts) {
      return this.#linkedThread({ ts, thread: parent.thread_ts });
    }
    return { parent, replies: this.#repliesIn(reading, parent, this.query.since, ts) };
  }

  async #channel(): Promise<Thread[]> {
    const { since, until, limit } = this.query;
    // No lower bound: only its parent, however old, tells of a thread's latest reply.
    const { messages, isCut } = await this.#messages(undefined, boundsOf(undefined, until));
    const said = messages.filter((message) => this.#isSaid(message, since));
    const kept = said.slice(-limit);
    const [oldest = 0, oldestKept = 0] = [messages, kept].map(([first]) => first && millisOf(first.ts));
    if (kept.length < said.length) {
      const left = `${isCut ? "at least " : ""}${plural(said.length - kept.length, "message")}`;
      this.#gaps.push(`The limit left out ${left} from before ${new Date(oldestKept).toISOString()}.`);
    }
    if (isCut) this.#gaps.push(`Messages and threads that began before ${day(oldest)} were not looked at.`);

    const start = since ?? (kept.length < said.length ? oldestKept : 0);
    const active = messages.filter(({ latest_reply }) => latest_reply && millisOf(latest_reply) >= start);
    const replies = await this.#threads(active, start);
    // A reply that was also sent to the channel is told once.
    const inThreads = new Set([...replies.values()].flat().map(({ ts }) => ts));
    return messages
      .map((parent) => ({ parent, replies: replies.get(parent) ?? [] }))
      .filter(
        ({ parent, replies }) => replies.length > 0 || (kept.includes(parent) && !inThreads.has(parent.ts)),
      );
  }

  /** The most lately active first, in case time runs out. */
  async #threads(parents: Posted[], since: number): Promise<Map<Posted, Posted[]>> {
    const ordered = parents.toSorted((a, b) => Number(b.latest_reply) - Number(a.latest_reply));
    const read = new Map<Posted, Posted[]>();
    const reasons = new Set(ordered.length > MAX_THREADS ? [`I read at most ${MAX_THREADS} at a time`] : []);
    const readOne = async (parent: Posted): Promise<void> => {
      try {
        const reading = await this.#messages(parent.ts, boundsOf(since, this.query.until));
        read.set(parent, this.#repliesIn(reading, parent, since));
      } catch (error) {
        reasons.add(error instanceof DeliveryError ? error.message : "Slack did not answer");
      }
    };
    const tasks = ordered.slice(0, MAX_THREADS).map((parent) => () => readOne(parent));
    await new PQueue({ concurrency: CONCURRENCY }).addAll(tasks);
    this.signal.throwIfAborted();

    const unread = ordered.filter((parent) => !read.has(parent));
    if (unread.length > 0) {
      const links = unread.slice(0, MOST_LINKED_GAPS).map((parent) => this.#linkTo(parent));
      const why = [...reasons].join("; ");
      this.#gaps.push(
        `${unread.length} of ${ordered.length} active threads went unread (${why}), such as ${links.join(" ")}`,
      );
    }
    return read;
  }

  #repliesIn({ messages, isCut }: Reading, parent: Posted, since?: number, linked?: string): Posted[] {
    const said = messages.filter(
      (each) => each.ts !== parent.ts && (each.ts === linked || this.#isSaid(each, since)),
    );
    const kept = said.filter(({ ts }, index) => ts === linked || index >= said.length - MAX_REPLIES);
    if (isCut || kept.length < said.length) {
      this.#gaps.push(
        `Only ${kept.length} of the replies were read in the long thread ${this.#linkTo(parent)}`,
      );
    }
    return kept;
  }

  #isSaid(message: Posted, since = 0): boolean {
    const at = millisOf(message.ts);
    return at >= since && at <= (this.query.until ?? at) && isRemark(message, this.deps.self);
  }

  async #remarksOf({ parent, replies }: Thread): Promise<Remark[]> {
    const linked = async (message: Posted): Promise<Remark[]> => {
      const link = this.#linkTo(message);
      const listed = await this.deps.remarks.listed(message);
      if (isRemark(message, this.deps.self)) return listed.map((remark) => ({ ...remark, link }));
      return [
        { ...listed[0], link, text: message.subtype === "tombstone" ? "[deleted]" : "[a card or notice]" },
      ];
    };
    const [opening, answers] = await Promise.all([linked(parent), Promise.all(replies.map(linked))]);
    return opening.map((remark, index) =>
      index === 0 && answers.length > 0 ? { ...remark, replies: answers.flat() } : remark,
    );
  }

  #linkTo(message: Posted): string {
    return permalinkOf(this.deps.self, this.target.channel, message);
  }

  #messages(thread: string | undefined, bounds: Bounds): Promise<Reading> {
    return readMessages(this.deps.client, { channel: this.target.channel, thread }, bounds, {
      pace: (method, call) => this.#inTurn(method, call),
    });
  }

  /** Waits for quota, but only if that would come in time. */
  async #inTurn<Result>(method: string, call: () => Promise<Result>): Promise<Result> {
    for (;;) {
      this.signal.throwIfAborted();
      const waitMs = this.deps.quota.msUntilRoom(method, SHARE);
      if (Date.now() + waitMs > this.query.deadline) {
        throw new DeliveryError("rate_limited", "Slack's rate limit left too little time", waitMs);
      }
      try {
        if (waitMs === 0) return await call();
      } catch (error) {
        if (!isRateLimit(error)) throw error;
      }
      await pause(POLL_MS, this.signal);
    }
  }
}
