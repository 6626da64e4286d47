import { sum } from "../../../agent/index.js";
import type { Person, Remark } from "../../../ports/events.js";
import { withReplies } from "./lines.js";

const WORD = /[\p{L}\p{N}]+/gu;
/** A first name that is written more often than this is also a word, such as "will", or a namesake's. */
const MOST_BY_FIRST_NAME = 20;

const wordsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(WORD));

/** Others' messages that mention the reader, and then those with their first name. The latest come first. */
export function addressedTo({ id, name }: Person, remarks: Remark[]): Remark[] {
  const others = withReplies(remarks)
    .filter(({ author }) => author.id !== id)
    .sort((a, b) => b.at - a.at);
  const [firstName = ""] = name.match(WORD) ?? [];
  const mentions = others.filter(({ text }) => text.includes(`<@${id}>`) || text.includes(`@${name}`));
  const inAnyCase = others.filter(({ text }) => wordsOf(text).has(firstName.toLowerCase()));
  const asWritten = inAnyCase.filter(({ text }) => text.match(WORD)?.includes(firstName));
  const named = inAnyCase.length > MOST_BY_FIRST_NAME ? asWritten.slice(0, MOST_BY_FIRST_NAME) : inAnyCase;
  return [...new Set([...mentions, ...named])];
}

/**
 * All but the threads' first messages, in the order in which they earn room: from each thread in turn,
 * its last reply first. Rare words put a fact ahead of "thanks".
 */
export function byWorth(remarks: Remark[]): Remark[] {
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
    .sort((a, b) => a.round - b.round || b.rarity - a.rarity)
    .map(({ remark }) => remark);
}
