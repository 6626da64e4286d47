import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { type KnowledgeOptions, openKnowledge } from "../../src/knowledge/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { folderWith } from "../config/support.js";

export const placeNamed = (channelName: string | undefined, channel = "C0000001") => ({
  platform: "slack",
  workspace: "T1",
  channel,
  channelName,
  direct: false,
});

export const GENERAL = placeNamed("general");
export const HR = placeNamed("hr");

export function botWith(documents: Record<string, string | Buffer>) {
  return folderWith(
    Object.fromEntries(Object.entries(documents).map(([path, content]) => [`knowledge/${path}`, content])),
  );
}

export async function shelfIn(folder: string, directory = "data") {
  const backend = await openSqlite({ directory: join(folder, directory), log: pino({ level: "silent" }) });
  onTestFinished(() => backend.close());
  return backend.store.shelf("documents");
}

export function open(folder: string, options: Partial<KnowledgeOptions> = {}) {
  const logged: Record<string, unknown>[] = [];
  const progress: unknown[] = [];
  const knowledge = openKnowledge({
    folder,
    settings: parseSettings("knowledge: {folders: {hr: {channels: [hr]}}}"),
    log: pino({ level: "warn" }, { write: (line) => logged.push(JSON.parse(line)) }),
    onProgress: (each) => progress.push(each),
    ...options,
  });
  onTestFinished(() => knowledge.close());
  const find = async (query: string, place?: typeof GENERAL, limit = 20) =>
    (await knowledge.search(query, { limit, place })).map(({ file }) => file);
  return { knowledge, find, logged, progress };
}
