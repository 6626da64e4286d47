import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Activity, ModelCall, Observer } from "../../ports/observer.js";
import type { Store } from "../../ports/store.js";

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** Counts what this process does. No label holds a person, a channel or anything that they wrote. */
export class Metrics implements Observer {
  readonly registry = new Registry();
  readonly #turns = this.#counter("turns_total", "Turns that ended.", ["state", "code"]);
  readonly #refusals = this.#counter("refusals_total", "Messages and clicks that were refused.", ["code"]);
  readonly #interruptions = this.#counter("interruptions_total", "Steps that crashed or were taken over.");
  readonly #deliveryFailures = this.#counter("delivery_failures_total", "Failed attempts to post.", [
    "result",
  ]);
  readonly #modelCalls = this.#counter("model_calls_total", "Attempts to call the model.", ["outcome"]);
  readonly #tokens = this.#counter("tokens_total", "Tokens charged to the budgets.");
  readonly #toolCalls = this.#counter("tool_calls_total", "Tool calls that ended.", ["tool", "outcome"]);
  readonly #queueWait = this.#histogram("queue_wait_seconds", "Time in an inbox or for a model slot.", [
    "queue",
  ]);
  readonly #firstToken = this.#histogram("first_token_seconds", "Time until the model's first text.");
  readonly #modelTime = this.#histogram("model_call_seconds", "Time of one call to the model.");
  readonly #toolTime = this.#histogram("tool_call_seconds", "Time that a tool ran.", ["tool"]);

  constructor(store: Pick<Store, "countWaitingCards">) {
    // A series that first appears at 1 shows no increase, and so would raise no alert.
    for (const result of ["retried", "abandoned"]) this.#deliveryFailures.inc({ result }, 0);
    new Gauge({
      name: "errand_approvals_waiting",
      help: "Cards that wait for a decision, on all replicas.",
      registers: [this.registry],
      async collect() {
        this.set(await store.countWaitingCards().catch(() => Number.NaN));
      },
    });
  }

  committed(activity: Activity): void {
    if (activity.type === "received") {
      this.#queueWait.observe({ queue: "inbox" }, activity.waitMs / 1000);
    } else if (activity.type === "turn" && activity.code !== undefined) {
      this.#turns.inc({ state: activity.state, code: activity.code });
    } else if (activity.type === "tool" && activity.outcome !== undefined) {
      // The name in an invalid call may be made up, and labels must be few.
      const tool = activity.outcome === "invalid" ? "" : activity.tool;
      this.#toolCalls.inc({ tool, outcome: activity.outcome });
      if (activity.ms !== undefined) this.#toolTime.observe({ tool }, activity.ms / 1000);
    } else if (activity.type === "error") {
      this.#countError(activity.code);
    }
  }

  modelCalled({ ms, firstTokenMs, tokens, error = "ok" }: ModelCall): void {
    this.#modelCalls.inc({ outcome: error });
    this.#tokens.inc(Math.max(tokens, 0));
    this.#modelTime.observe(ms / 1000);
    if (firstTokenMs !== undefined) this.#firstToken.observe(firstTokenMs / 1000);
  }

  modelQueued(waitMs: number): void {
    this.#queueWait.observe({ queue: "model" }, waitMs / 1000);
  }

  #countError(code: string): void {
    if (code === "delivery_delayed") this.#deliveryFailures.inc({ result: "retried" });
    else if (code === "delivery_failed") this.#deliveryFailures.inc({ result: "abandoned" });
    else if (code === "interrupted") this.#interruptions.inc();
    else this.#refusals.inc({ code });
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `errand_${name}`, help, labelNames, registers: [this.registry] });
  }

  #histogram(name: string, help: string, labelNames: string[] = []): Histogram {
    const registers = [this.registry];
    return new Histogram({ name: `errand_${name}`, help, labelNames, buckets: SECONDS, registers });
  }
}
