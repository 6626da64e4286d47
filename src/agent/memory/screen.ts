import type { Place } from "../../ports/events.js";
import { ModelError } from "../../ports/model.js";
import type { Store } from "../../ports/store.js";
import type { ModelQueue } from "../models/queue.js";
import { type Fact, type Memory, textOf } from "./entries.js";
import { quote } from "./quote.js";
import { clipToTokens, sharesOf, splitByTokens } from "./tokens.js";

/** Enough to find two entries among hundreds. What is left is found after the next refusal. */
const MOST_PROBES = 40;
const PROBE_REPLY_TOKENS = 16;

/** An entry in a journal, or another open turn, which is in none and so cannot be marked. */
export type Remembered =
  { journal: string; entry: Memory | Fact } | { journal?: undefined; entry: { id: string; text: string } };

/**
 * After a content filter has refused a request, finds by halving which of the remembered entries in it
 * are to blame, and marks them so that no model is sent them again. For use inside a queue's task.
 */
export async function markRefused(
  remembered: Remembered[],
  context: { model: ModelQueue; store: Pick<Store, "replaceEntries">; place: Place; signal: AbortSignal },
): Promise<Remembered[]> {
  const { model, store, place, signal } = context;
  const tokens = sharesOf(model.own).summaryInput;
  let probes = 0;

  async function isRefused(group: Remembered[]): Promise<boolean> {
    const lines = group.map(({ entry }) =>
      clipToTokens("kind" in entry ? textOf(entry) : entry.text, tokens),
    );
    for (const text of splitByTokens(lines.join("\n"), tokens)) {
      if (++probes > MOST_PROBES) return false;
      const request = {
        system: "Reply with OK.",
        messages: [{ role: "user" as const, text: quote("memory", text) }],
        tools: [],
        maxOutputTokens: PROBE_REPLY_TOKENS,
      };
      const error = await model.complete(request, { place }, { signal }).catch((thrown: unknown) => thrown);
      signal.throwIfAborted();
      if (error instanceof ModelError && error.code === "filtered") return true;
    }
    return false;
  }

  async function refusedAmong(group: Remembered[]): Promise<Remembered[]> {
    if (!(await isRefused(group))) return [];
    if (group.length === 1) return group;
    const middle = Math.ceil(group.length / 2);
    return [...(await refusedAmong(group.slice(middle))), ...(await refusedAmong(group.slice(0, middle)))];
  }

  const refused = await refusedAmong(remembered);
  for (const { journal, entry } of refused) {
    if (journal === undefined) continue;
    const marked: Memory | Fact = { ...entry, refused: true };
    await store.replaceEntries(journal, [entry.id], marked);
  }
  return refused;
}
