import type { MessageEvent } from "../../ports/events.js";
import { MINUTE_MS } from "../../util/time.js";
import { duration, literal } from "../../util/wording.js";
import { voteIn } from "../commands/parse.js";
import { LIMITS } from "../limits.js";
import type { Services } from "../runtime/services.js";

/**
 * Why a message that a person posted through another app is refused, if it is. Only they see a
 * refusal, so a program that answers each post of Errand's has nothing more to answer.
 */
export async function refuseRelayed(
  { via = "", text, person, place }: MessageEvent,
  { store }: Pick<Services, "store">,
): Promise<string | undefined> {
  const app = literal(via);
  if (voteIn(text))
    return `That came through ${app}, and no app can decide for you. Press the card's button.`;
  const limit = LIMITS.relayedMessagesPerHour;
  const { total, resetInMs } = await store.count(`relayed:${place.platform}:${person.id}`, 1, 60 * MINUTE_MS);
  if (total <= limit) return undefined;
  return `That came through ${app}, and I take ${limit} such messages an hour. Write to me directly, or again in ${duration(resetInMs)}.`;
}
