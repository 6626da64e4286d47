import type { Place } from "./events.js";

export type IdKind = "user" | "group" | "channel" | "server";

export interface IdFormat {
  test(id: string): boolean;
  example: string;
  /** A sentence for someone who has typed a name instead. */
  howToFind?: string;
}

/** What settings and rules know of a platform, whether or not this process is connected to it. It loads no SDK. */
export interface Platform {
  name: string;
  ids?: Partial<Record<IdKind, IdFormat>>;
  /** These people's ids, and the platform's addresses, come from no other adapter, and its own sends no others. */
  reserves?(personId: string): boolean;
  /** Follows the name of one of its people on another platform's card. */
  whence?: string;
  /** In place of a channel's name and id, as the keys by which settings refer to it. */
  channelKeys?(place: Place): string[];
  /** It is in no server that a list could name, so lists of servers do not bind it. */
  hasNoServers?: boolean;
}
