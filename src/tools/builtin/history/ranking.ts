import { sum } from "../../../agent/index.js";
import type { Person, Remark } from "../../../ports/events.js";
import { withReplies } from "./lines.js";

const wordsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));

/** Whether someone else mentions them, or writes their first name. */
export function names({ author, text }: Remark, { id, name }: Person): boolean {
  const [firstName = ""] = wordsOf(name);
  const isNamed = text.includes(`<@${id}>`) || text.includes(`@${name}`) || wordsOf(text).has(firstName);
  return isNamed && author.id !== id;
}

/**
 * All but the threads' first messages, in the order in which they earn room: what names the reader, and
 * then from each thread in turn, its last reply first. Rare words put a fact ahead of "thanks".
 */
export function byWorth(remarks: Remark[], reader: Person): Remark[] {
  const words = new Map(withReplies(remarks).map((remark) => [remark, [...wordsOf(remark.text)]]));
  const uses = new Map<string, number>();
  for (const word of [...words.values()].flat()) uses.set(word, (uses.get(word) ?? 0) + 1);
  const weigh = (remark: Remark): { remark: Remark; rarity: number } => ({
    remark,
    rarity: sum(words.get(remark) ?? [], (word) => 1 / (uses.get(word) ?? 1)),
  });

  return remarks
    .flatMap((remark) => {
      const [last, ...earlier] = (remark.replies ?? []).toReversed().map(weigh);
      if (!last) return [{ ...weigh(remark), round: 1 }];
      return [last, ...earlier.sort((a, b) => b.rarity - a.rarity)].map((reply, round) => ({
        ...reply,
        round,
      }));
    })
    .map((ranked) => (names(ranked.remark, reader) ? { ...ranked, round: -1 } : ranked))
    .sort((a, b) => a.round - b.round || b.rarity - a.rarity)
    .map(({ remark }) => remark);
}
