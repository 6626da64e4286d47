import {
  type APIThreadChannel,
  ChannelType,
  type RESTGetAPIChannelUsersThreadsArchivedResult,
  type RESTGetAPIGuildThreadsResult,
  Routes,
} from "discord.js";
import { type Api, PAGE_SIZE, type Request } from "./api.js";
import type { Channel } from "./directory.js";
import { timeOf } from "./ids.js";

const MAX_ARCHIVE_PAGES = 10;

export const lastActiveAt = ({ id, last_message_id }: APIThreadChannel): number =>
  timeOf(last_message_id ?? id);

/** Discord lists them only for a whole server. A private thread is a channel of its own. */
export async function openThreads(
  api: Api,
  { id, serverId = "" }: Channel,
  request: Request,
): Promise<APIThreadChannel[]> {
  const { threads } = await api.call<RESTGetAPIGuildThreadsResult>(
    "get",
    Routes.guildActiveThreads(serverId),
    request,
  );
  return (threads as APIThreadChannel[]).filter(
    ({ parent_id, type }) => parent_id === id && type !== ChannelType.PrivateThread,
  );
}

/** A message revives a thread, so one that was archived before `since` has had none after it. */
export async function archivedThreads(
  api: Api,
  { id }: Channel,
  since: number,
  request: Request,
): Promise<{ threads: APIThreadChannel[]; isCut: boolean }> {
  const threads: APIThreadChannel[] = [];
  const query = new URLSearchParams({ limit: String(PAGE_SIZE) });
  for (let pages = 0; pages < MAX_ARCHIVE_PAGES; pages += 1) {
    const route = Routes.channelThreads(id, "public");
    const page = await api.call<RESTGetAPIChannelUsersThreadsArchivedResult>("get", route, {
      ...request,
      query,
    });
    threads.push(...(page.threads as APIThreadChannel[]));
    const before = threads.at(-1)?.thread_metadata?.archive_timestamp;
    if (!page.has_more || !before || Date.parse(before) < since) return { threads, isCut: false };
    query.set("before", before);
  }
  return { threads, isCut: true };
}
