import type { Parcel, Workspace } from "../ports/adapter.js";
import { type Content, isTimeline } from "../ports/content.js";
import { RefusedError } from "../ports/errors.js";
import { Room } from "../testing/room.js";

/** The chat in which a case is played. It shows no timeline, or a slow model would say more than a quick one. */
export class CaseRoom extends Room {
  /** It has nothing in it, but gets the model the same tools as a team's platform does. */
  readonly workspace: Workspace = {
    readHistory: async () => [],
    catchUp: async () => ({ remarks: [], gaps: [] }),
    findPeople: async () => [],
    destination: async (_requester, { platform }, channel) => ({ platform, channel }),
    threadUnder: async () => undefined,
    download: () => Promise.reject(new RefusedError("A case has no attachments.")),
  };

  override async post(parcel: Parcel<Content>): Promise<string> {
    return isTimeline(parcel.part) ? parcel.key : super.post(parcel);
  }

  override async edit(parcel: Parcel<Content>, id: string): Promise<void> {
    if (!isTimeline(parcel.part)) await super.edit(parcel, id);
  }
}
