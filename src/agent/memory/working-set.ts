import type { Desk } from "../../ports/working-set.js";

export const emptyDesk = (): Desk => ({ tools: [], skills: [], urls: [], files: [], sources: [] });

export function addToDesk(desk: Desk, added: Partial<Desk>): Desk {
  return {
    tools: latest(desk.tools, added.tools, 20),
    skills: latest(desk.skills, added.skills, 3),
    urls: latest(desk.urls, added.urls, 50),
    files: latest(desk.files, added.files, 20),
    sources: latest(desk.sources, added.sources, 60),
  };
}

function latest<Item extends string | { id: string }>(
  items: Item[],
  added: Item[] | undefined,
  count: number,
): Item[] {
  if (!added?.length) return items;
  const idOf = (item: Item): string => (typeof item === "string" ? item : item.id);
  const fresh = new Map(added.map((item) => [idOf(item), item]));
  return [...items.filter((item) => !fresh.has(idOf(item))), ...fresh.values()].slice(-count);
}

const LONGEST_URL = 2000;

/** The web addresses in a message. Closing punctuation may or may not be part of one, so both count. */
export function urlsIn(text: string): string[] {
  return (text.match(/https?:\/\/[^\s<>"`]+/gi) ?? [])
    .filter((url) => url.length <= LONGEST_URL)
    .flatMap((url) => [url, url.replace(/[.,;:!?'”]{1,3}$/, ""), url.replace(/[.,;:!?'”)\]*_]{1,5}$/, "")])
    .filter((url) => URL.canParse(url))
    .map((url) => new URL(url).href);
}
