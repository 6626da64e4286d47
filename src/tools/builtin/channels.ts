import { z } from "zod";
import {
  appsAmong,
  clipToTokens,
  digest,
  estimateTokens,
  LIMITS,
  nameAndId,
  newestThatFit,
} from "../../agent/index.js";
import { readDuration } from "../../config/durations.js";
import { type Adapter, DeliveryError, type Parcel, type Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { Settings } from "../../ports/settings.js";
import { pause } from "../../util/async.js";
import { mention } from "../../util/wording.js";
import { builtin, type Definition } from "../definitions.js";
import { readLocalTime } from "./local-time.js";

const MOST_MESSAGES = 300;
const NOTE_TOKENS = 60;

export function channelTools(adapters: Adapter[], settings: Settings): Definition[] {
  const find = (place: Place): Adapter | undefined =>
    adapters.find(({ platform }) => platform === place.platform);
  function reach(place: Place): { adapter: Adapter; workspace: Workspace } {
    const adapter = find(place);
    if (!adapter?.workspace) throw new RefusedError("There are no channels here.");
    return { adapter, workspace: adapter.workspace };
  }

  const readHistory = builtin({
    name: "read_history",
    summary: "Read earlier messages of this channel or thread.",
    description:
      "Read messages of this channel or thread. Times are how long ago (24h) or local (2030-03-01T09:00).",
    schema: z.object({
      scope: z.enum(["thread", "channel"]),
      since: z.string().optional(),
      until: z.string().optional(),
    }),
    isOffered: ({ place }) => find(place)?.workspace !== undefined,
    async run({ scope, since, until }, { place, address, requester, resultTokens }) {
      const timeZone = requester.timeZone ?? settings.timeZone;
      const timeOf = (text: string | undefined): number | undefined => {
        const agoMs = text && readDuration(text, Number.MAX_SAFE_INTEGER);
        return text ? (agoMs ? Math.max(0, Date.now() - agoMs) : readLocalTime(text, timeZone)) : undefined;
      };
      const range = {
        thread: scope === "thread",
        since: timeOf(since),
        until: timeOf(until),
        limit: MOST_MESSAGES,
      };
      const remarks = await reach(place).workspace.readHistory(place, address, range);
      // As JSON strings, so that one message cannot pass for several.
      const lines = remarks.map(
        ({ at, author, text }) =>
          `${wallTime(at, timeZone)} ${nameAndId(author)}: ${JSON.stringify(clipToTokens(text, resultTokens / 4))}`,
      );
      const shown = newestThatFit(lines, resultTokens - NOTE_TOKENS, (line) => estimateTokens(line) + 1);
      const isCut = shown.length < lines.length || lines.length === MOST_MESSAGES;
      const note = isCut
        ? ["Older messages are left out. To read them, set until to the first time below."]
        : [];
      return {
        value: [...note, ...shown].join("\n") || "There are no messages in that time.",
        outside: appsAmong(remarks),
      };
    },
  });

  const postMessage = builtin({
    name: "post_message",
    summary: "Post in another channel, or send someone a DM.",
    description: "Post to another channel (#name) or to a person's DM (<@id>).",
    schema: z.object({ to: z.string().trim().min(1).max(100), text: z.string().trim().min(1) }),
    effect: "write",
    isOffered: ({ place, requester }) => find(place)?.workspace !== undefined && !requester.app,
    // Nobody should be asked to approve a post that cannot be made.
    complete: async (args, { place, requester }) =>
      (await reach(place).workspace.destination(requester, place, args.to)) && args,
    async run({ to: target, text }, { place, requester, callId }, signal) {
      const { adapter, workspace } = reach(place);
      const to = await workspace.destination(requester, place, target);
      const parts = adapter.render({ kind: "text", markdown: `From ${mention(requester)}:\n\n${text}` });
      for (const [index, part] of parts.entries()) {
        await post(adapter, { to, key: `${digest([callId], 14)}.${index}`, part }, signal).catch(
          (error: unknown) => {
            // Once a part is out, "nothing was done" is no longer true.
            throw index === 0 && error instanceof DeliveryError
              ? new RefusedError(`It could not be posted: ${error.message}`)
              : error;
          },
        );
      }
      return { value: "Posted." };
    },
  });

  return [readHistory, postMessage];
}

async function post(adapter: Adapter, parcel: Parcel<unknown>, signal: AbortSignal): Promise<void> {
  for (;;) {
    try {
      await adapter.post(parcel);
      return;
    } catch (error) {
      const isShortWait =
        error instanceof DeliveryError &&
        error.code === "rate_limited" &&
        error.retryAfterMs <= LIMITS.shortWaitMs;
      if (!isShortWait || !(await pause(error.retryAfterMs, signal))) throw error;
    }
  }
}

/** Swedish happens to write dates the ISO way. */
const wallTime = (at: number, timeZone: string): string =>
  new Date(at).toLocaleString("sv", { timeZone }).replace(" ", "T");
