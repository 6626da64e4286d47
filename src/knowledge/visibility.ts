import { channelKeys } from "../agent/access/channels.js";
import type { Place } from "../ports/events.js";
import { DEFAULT_MODEL, type Settings } from "../ports/settings.js";

// A document's scope is every path by which it can be reached, each after a `//`, which no path holds.
// It lies in a folder if its scope contains that folder's mark: a test that SQL can make too.
// The test adds a final slash, so that a single file that is listed as a folder is restricted as well.

export function scopeOf(path: string): string {
  return `//${path.normalize("NFC").toLowerCase().toUpperCase()}`;
}

/** The marks of the folders that this place may not see. Each folder names who may, so doubt shuts out. */
export function closedFolders(settings: Settings, place: Place | undefined): string[] {
  if (!place) return [];
  const keys = channelKeys(settings, place);
  return [...settings.knowledge.folders]
    .filter(([, { channels }]) => !keys.some((key) => channels.includes(key)))
    .map(([folder]) => `${scopeOf(folder)}/`);
}

/** The marks of the folders that only channels with models of their own may see. */
export function foldersOfOwnModels({ knowledge, channels }: Settings): string[] {
  const hasOwnModel = (key: string): boolean => (channels.get(key)?.model ?? DEFAULT_MODEL) !== DEFAULT_MODEL;
  return [...knowledge.folders]
    .filter(([, folder]) => folder.channels.length > 0 && folder.channels.every(hasOwnModel))
    .map(([folder]) => `${scopeOf(folder)}/`);
}

export function isOpen(scope: string, closed: string[]): boolean {
  return !closed.some((mark) => `${scope}/`.includes(mark));
}
