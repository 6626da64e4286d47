/** English words that say nothing about a subject. In other languages, ranking alone discounts them. */
const STOP_WORDS = new Set(
  `a an the this that these those some any each such
  i me my mine we us our ours you your yours he him his she her hers it its they them their theirs
  am is are was were be been being do does did doing have has had having
  can cannot could will would shall should might must
  what which who whom whose when where why how there here
  and or but nor if then than so as because while not no also just very too please
  about at by for from in into of on onto to with`.split(/\s+/),
);

/** In capitals, these are names. */
const ACRONYMS = new Set(["IT", "US", "WHO"]);

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word.toLowerCase()) && !ACRONYMS.has(word);
}
