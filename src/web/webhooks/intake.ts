import { digest } from "../../agent/index.js";
import type { Alert } from "../../ports/alerts.js";
import type { Rate, Webhook } from "../../ports/settings.js";
import { DEDUPLICATION_MS, type Store } from "../../ports/store.js";
import { MINUTE_MS, SECOND_MS } from "../../util/time.js";
import { code, duration, period, plural } from "../../util/wording.js";
import type { Report } from "./report.js";

/** With no delivery id, the same body is a retry for this long. Later it is news, as a nightly job's is. */
const RETRY_WINDOW_MS = 10 * MINUTE_MS;
/** For resolutions of what is not known to have fired, such as each green build. They start nothing. */
const UNMATCHED_RATE: Rate = { count: 600, windowMs: MINUTE_MS };

export type RaiseAlert = (alert: Alert) => Promise<"stored" | "duplicate" | "full">;

export type Announce = (about: Alert, markdown: string) => Promise<void>;

export interface Delivery {
  webhook: Webhook;
  report: Report;
  id: string | undefined;
  bodyHash: string;
}

export type Outcome =
  | { status: "stored" | "duplicate" }
  | { status: "full"; waitMs: number }
  | { status: "limited"; waitMs: number; rate: Rate };

/** Stores each delivery once, within its webhook's rate limit. */
export class Intake {
  /** Copies that arrive together share one outcome, so that they hold one place in the allowance. */
  readonly #underWay = new Map<string, Promise<Outcome>>();

  constructor(
    private readonly store: Pick<Store, "count">,
    private readonly raise: RaiseAlert,
    private readonly announce: Announce,
  ) {}

  async take(delivery: Delivery): Promise<Outcome> {
    const identity = await this.#identify(delivery);
    const first = this.#underWay.get(identity);
    if (first) return first.then(asRepeat);
    const outcome = this.#admit(delivery, identity).finally(() => this.#underWay.delete(identity));
    this.#underWay.set(identity, outcome);
    return outcome;
  }

  async #identify({ webhook, report, id, bodyHash }: Delivery): Promise<string> {
    if (id !== undefined) return digest([webhook.name, "id", id], 32);
    // An alert that fires, resolves and fires again in the same words is no retry.
    const flips = await this.#tally(webhook, { ...report, isResolved: !report.isResolved }, 0);
    return digest([webhook.name, "body", bodyHash, String(flips)], 32);
  }

  async #admit(delivery: Delivery, identity: string): Promise<Outcome> {
    const { webhook, report, id } = delivery;
    const seenKey = `webhook:seen:${identity}`;
    const seenMs = id === undefined ? RETRY_WINDOW_MS : DEDUPLICATION_MS;
    // The agent drops repeats too, but one that comes while the allowance is spent would never reach it.
    if ((await this.store.count(seenKey, 0, seenMs)).total > 0) return { status: "duplicate" };

    const at = Date.now();
    const outcome = await this.#raiseWithinLimit(delivery, {
      ...report,
      key: id === undefined ? `${identity}:${Math.floor(at / RETRY_WINDOW_MS)}` : identity,
      at,
      source: { id: `webhook:${webhook.name}`, name: webhook.name, app: true },
      to: webhook.channel,
      instructions: webhook.instructions,
    });
    if ("waitMs" in outcome) return outcome;
    await this.#tally(webhook, report, 1);
    await this.store.count(seenKey, 1, seenMs);
    return outcome;
  }

  async #raiseWithinLimit({ webhook, report }: Delivery, alert: Alert): Promise<Outcome> {
    const { scope, rate } = await this.#allowanceOf(webhook, report);
    const { count, windowMs } = rate;
    const key = `webhook:rate:${webhook.name}:${windowMs}:${scope}`;
    const { total, resetInMs } = await this.store.count(key, 1, windowMs);
    let status: Outcome["status"] = "limited";
    try {
      if (total <= count) status = await this.raise(alert);
    } finally {
      if (status !== "stored") await this.store.count(key, -1, windowMs);
    }
    if (status !== "limited") return status === "full" ? { status, waitMs: SECOND_MS } : { status };
    if (!alert.isResolved) await this.#sayOnce(webhook, alert, resetInMs);
    return { status, waitMs: resetInMs, rate };
  }

  /** Some senders never try again, so the channel must know that it is missing alerts. */
  async #sayOnce({ name, rateLimit }: Webhook, alert: Alert, forMs: number): Promise<void> {
    if ((await this.store.count(`webhook:told:${name}`, 1, forMs)).total > 1) return;
    const limit = `${plural(rateLimit.count, "alert")} every ${period(rateLimit.windowMs)}`;
    await this.announce(
      alert,
      `${code(name)} is at its limit of ${limit}, so I'm turning its alerts away for ${duration(forMs)}.`,
    );
  }

  /** An alert that has fired has an allowance of its own to resolve in, so that no storm keeps that out. */
  async #allowanceOf(webhook: Webhook, report: Report): Promise<{ scope: string; rate: Rate }> {
    if (!report.isResolved) return { scope: "firing", rate: webhook.rateLimit };
    const hasFired = (await this.#tally(webhook, { ...report, isResolved: false }, 0)) > 0;
    return hasFired
      ? { scope: digest([report.groupKey ?? ""], 32), rate: webhook.rateLimit }
      : { scope: "unmatched", rate: UNMATCHED_RATE };
  }

  /** How often one alert has lately fired, or resolved, once `amount` is added. */
  async #tally({ name }: Webhook, { groupKey, isResolved }: Report, amount: number): Promise<number> {
    if (groupKey === undefined) return 0;
    const key = `webhook:${isResolved ? "resolved" : "fired"}:${digest([name, groupKey], 32)}`;
    return (await this.store.count(key, amount, DEDUPLICATION_MS)).total;
  }
}

const asRepeat = (outcome: Outcome): Outcome => ("waitMs" in outcome ? outcome : { status: "duplicate" });
