import { channelIdOf, LIMITS } from "../agent/index.js";
import type { Rate, ToolSettings } from "../ports/settings.js";
import type { Store } from "../ports/store.js";
import type { Invocation } from "../ports/tools.js";
import { pause } from "../util/async.js";
import { code, duration, plural } from "../util/wording.js";

type Counters = Pick<Store, "count">;

interface Limit extends Rate {
  key: string;
  whose: string;
}

/** Takes one call from each of the tool's limits, waiting a little if need be. Otherwise says why not. */
export async function passRateLimits(
  store: Counters,
  settings: ToolSettings,
  invocation: Invocation,
  signal: AbortSignal,
): Promise<string | undefined> {
  const limits = limitsOf(settings, invocation);
  const latest = Date.now() + LIMITS.shortWaitMs;
  for (;;) {
    signal.throwIfAborted();
    const hit = await take(store, limits);
    if (!hit) return undefined;
    if (Date.now() + hit.waitMs > latest) {
      const limit = `${plural(hit.count, "call")} every ${duration(hit.windowMs)}${hit.whose}`;
      return `${code(invocation.tool)} did not run: it is at its rate limit of ${limit}. Try again in ${duration(hit.waitMs)}.`;
    }
    await pause(hit.waitMs + 1, signal);
  }
}

/** One at a time, narrowest first, so that a caller over their own limit never uses up a shared one. */
async function take(store: Counters, limits: Limit[]): Promise<(Limit & { waitMs: number }) | undefined> {
  for (const [index, limit] of limits.entries()) {
    const { total, resetInMs } = await store.count(limit.key, 1, limit.windowMs);
    if (total <= limit.count) continue;
    // The limit that refused stays over: giving back could credit its next window.
    await Promise.all(limits.slice(0, index).map(({ key, windowMs }) => store.count(key, -1, windowMs)));
    return { ...limit, waitMs: resetInMs };
  }
  return undefined;
}

function limitsOf(settings: ToolSettings, { tool, requester, place }: Invocation): Limit[] {
  const scopes = [
    {
      rate: settings.rateLimitPerUser,
      owner: `user:${place.platform}:${requester.id}`,
      whose: " for each person",
    },
    { rate: settings.rateLimitPerChannel, owner: `channel:${channelIdOf(place)}`, whose: " in each channel" },
    { rate: settings.rateLimit, owner: "all", whose: "" },
  ];
  return scopes.flatMap(({ rate, owner, whose }) =>
    rate ? [{ ...rate, key: `tool:${tool}:${rate.windowMs}:${owner}`, whose }] : [],
  );
}
