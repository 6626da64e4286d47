import type { Place } from "../../ports/events.js";
import type { Directory } from "./directory.js";
import { isSnowflake } from "./ids.js";
import { personOf } from "./text.js";

/** In a server, nothing of another server is named. A DM belongs to none, so only people are named there. */
export async function nameOf(directory: Directory, id: string, from: Place): Promise<string | undefined> {
  if (!isSnowflake(id)) return undefined;
  const role = directory.role(id);
  if (role) return role.serverId === from.workspace ? `@${role.name.replace(/^@/, "")}` : undefined;
  const channel = directory.cachedChannel(id);
  if (channel) {
    return channel.serverId === from.workspace && directory.isPublic(id) ? `#${channel.name}` : undefined;
  }
  const user = await directory.user(id, from.direct ? undefined : from.workspace);
  return user && `@${personOf(user, user.member).name}`;
}
