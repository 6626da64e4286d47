import type { Remark } from "../../ports/events.js";
import type { ConversationFile, WorkingSet } from "../../ports/working-set.js";
import { clip, oneLine } from "../../util/text.js";
import { digest } from "../ids.js";

export const emptyWorkingSet = (): WorkingSet => ({
  tools: [],
  skills: [],
  urls: [],
  files: [],
  sources: [],
});

export function addToWorkingSet(workingSet: WorkingSet, added: Partial<WorkingSet>): WorkingSet {
  return {
    tools: latest(workingSet.tools, added.tools, 20),
    skills: latest(workingSet.skills, added.skills, 3),
    urls: latest(workingSet.urls, added.urls, 50),
    files: latest(workingSet.files, added.files, 20),
    sources: latest(workingSet.sources, added.sources, 60),
    ...((workingSet.results || added.results) && {
      results: latest(workingSet.results ?? [], added.results, 20),
    }),
    ...((workingSet.tables || added.tables) && { tables: latest(workingSet.tables ?? [], added.tables, 20) }),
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

export const fileId = (seed: string[], name: string): string =>
  `${digest(seed, 6)}/${clip(oneLine(name), 100)}`;

/** A file has the same id however often its message is read. */
export function filesOf({ at, attachments = [] }: Remark): ConversationFile[] {
  return attachments.map((file, index) => ({ ...file, id: fileId([String(at), String(index)], file.name) }));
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
