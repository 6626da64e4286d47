import { onTestFinished, vi } from "vitest";
import type { SlackStandIn } from "./index.js";

/**
 * Enforces the rate tiers, with minutes that end once `method` has been idle for a moment. It moves
 * this process's clock, so the bot's own counts and deadlines see each whole minute pass.
 */
export function shortenMinutes(slack: SlackStandIn, method: string) {
  const now = Date.now;
  /** The calls that were made in each minute that has ended. */
  const minutes: number[] = [];
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + minutes.length * 60_000);
  let [counted, seen] = [slack.calls(method), 0];
  const timer = setInterval(() => {
    const calls = slack.calls(method) - counted;
    if (calls > 0 && calls === seen) {
      minutes.push(calls);
      counted += calls;
    }
    seen = calls;
  }, 500);
  slack.api.enforceRates = true;
  onTestFinished(() => {
    clearInterval(timer);
    spy.mockRestore();
  });
  return minutes;
}
