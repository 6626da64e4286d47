import { DeliveryError } from "../../../ports/adapter.js";
import { messageOf } from "../../../ports/errors.js";
import type { Activity, ModelVerdict } from "../../../ports/observer.js";
import { clip } from "../../../util/text.js";
import { iso } from "../places.js";
import type { Check } from "./report.js";

type Outcome = Pick<Check, "state" | "at" | "note">;

const REFUSED_TOKEN =
  /invalid_auth|not_authed|token_(revoked|expired)|account_inactive|\b401\b|token to be set/;

/** The latest thing that really happened to each model and platform, in this process. */
export class Outcomes {
  readonly #latest = new Map<string, Outcome>();

  of(kind: Check["kind"], name: string): Outcome | undefined {
    return this.#latest.get(`${kind}:${name}`);
  }

  committed(activity: Activity): void {
    if (activity.type !== "received" || !activity.platform) return;
    this.#note("receiving", activity.platform, "ok", "Connected. An event came in.");
  }

  modelCalled({ key, problem, isOutage }: ModelVerdict): void {
    if (problem) this.#note("model", key, isOutage ? "failed" : "warning", problem);
    else this.#note("model", key, "ok", "It answered.");
  }

  sent(platform: string, failure?: { error: unknown }): void {
    if (failure) this.#noteFailure(platform, failure.error);
    else this.#note("sending", platform, "ok", "A message was posted.");
  }

  #noteFailure(platform: string, error: unknown): void {
    const code = error instanceof DeliveryError ? error.code : undefined;
    if (code === "message_gone") return;
    // The lines after the first may quote the message.
    const said = clip(messageOf(error).split("\n")[0] ?? "", 200).replace(/\.?$/, ".");
    const state = code === "rate_limited" ? "warning" : "failed";
    this.#note("sending", platform, state, `${said} ${fixFor(code, said)}`);
  }

  #note(kind: Check["kind"], name: string, state: Check["state"], note: string): void {
    this.#latest.set(`${kind}:${name}`, { state, at: iso(Date.now()), note });
  }
}

function fixFor(code: DeliveryError["code"] | undefined, said: string): string {
  if (REFUSED_TOKEN.test(said))
    return "The bot's token is no longer good: put a new one in `.env`, and restart.";
  if (code === "rate_limited") return "Errand waits, and tries again.";
  if (code) return "Check that the bot may post there. `errand doctor` checks its token and permissions.";
  return "Errand keeps trying. Check the network and the platform's status page.";
}
