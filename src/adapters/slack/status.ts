import { once } from "node:events";
import { DeliveryError } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { Address } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { isRefusal, Refusal, type SlackClient } from "./client.js";
import { AGENT_SCOPE, NO_AGENT_FEATURE } from "./scopes.js";

const DISABLED_FOR_MS = 10 * 60_000;
const CLEAR_RETRIES = 3;

const sessionOf = ({ channel, thread }: Address): string => `${channel}:${thread}`;

/** A thread's "working" indicator, which also carries Slack's Stop button. */
export class WorkingStatus {
  /** How many callers are working in each thread. */
  readonly #workers = new Map<string, number>();
  /** Each thread's calls go one after another, so that a late "working" cannot outlast the work. */
  readonly #lastCall = new Map<string, Promise<void>>();
  #disabledUntil = 0;

  constructor(
    private readonly client: SlackClient,
    private readonly log: Log,
  ) {}

  async show(to: Address, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const session = sessionOf(to);
    this.#workers.set(session, (this.#workers.get(session) ?? 0) + 1);
    this.restore(to);
    await once(signal, "abort");
    const others = (this.#workers.get(session) ?? 1) - 1;
    if (others > 0) return void this.#workers.set(session, others);
    this.#workers.delete(session);
    await this.settle(to);
  }

  /** Shows the indicator again, if this process is working there. */
  restore(to: Address): void {
    if (this.#workers.has(sessionOf(to))) void this.#enqueue(to, "processing", 0);
  }

  /** Clears the indicator, unless this process is still working there. */
  settle(to: Address): Promise<void> {
    return this.#workers.has(sessionOf(to))
      ? this.#enqueue(to, "processing", 0)
      : this.#enqueue(to, "active", CLEAR_RETRIES);
  }

  async #enqueue(to: Address, status: "processing" | "active", retries: number): Promise<void> {
    const session = sessionOf(to);
    const call = Promise.resolve(this.#lastCall.get(session))
      .then(() => this.#set(to, status))
      .catch((error: unknown) => this.#onFailure(to, error, retries));
    this.#lastCall.set(session, call);
    await call;
    if (this.#lastCall.get(session) === call) this.#lastCall.delete(session);
  }

  async #set({ channel, thread }: Address, status: string): Promise<void> {
    if (!thread || !this.client.isGranted(AGENT_SCOPE) || Date.now() < this.#disabledUntil) return;
    await this.client.agents.sessions.setStatus({ channel_id: channel, thread_ts: thread, status });
  }

  #onFailure(to: Address, error: unknown, retries: number): void {
    this.log.debug({ error: messageOf(error) }, "Could not set Slack's working status");
    if (isRefusal(error, ...NO_AGENT_FEATURE)) this.#disabledUntil = Date.now() + DISABLED_FOR_MS;
    if (error instanceof Refusal || retries === 0) return;
    // Left alone, the indicator would spin for an hour.
    const retry = (): void => {
      if (!this.#workers.has(sessionOf(to))) void this.#enqueue(to, "active", retries - 1);
    };
    setTimeout(retry, error instanceof DeliveryError ? error.retryAfterMs : 1000).unref();
  }
}
