/**
 * For finding a text in JSON in any case: the spellings of each character, all equally long in UTF-8.
 * Where JSON escapes a character or its cases differ in length, only the longest run without one is given.
 */
export function spellingsOf(text: string): string[][] {
  const runs: string[][][] = [[]];
  for (const character of text) {
    const spellings = [...new Set([character, character.toLowerCase(), character.toUpperCase()])];
    const isAlike = (other: string): boolean =>
      other.length === character.length && Buffer.byteLength(other) === Buffer.byteLength(character);
    if (JSON.stringify(character) === `"${character}"` && spellings.every(isAlike))
      runs.at(-1)?.push(spellings);
    else runs.push([]);
  }
  return runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
}
