import type { Workspace } from "../../ports/adapter.js";
import { type Api, unlessRefused } from "./api.js";
import { Downloads } from "./attachments.js";
import { Destinations } from "./destinations.js";
import type { Directory } from "./directory.js";
import type { History } from "./history.js";
import { parseHandle } from "./ids.js";
import { threadOn } from "./messages.js";
import { textOf } from "./text.js";

interface Parts {
  api: Api;
  apiUrl: string | undefined;
  directory: Directory;
  history: History;
}

export function createWorkspace({ api, apiUrl, directory, history }: Parts): Workspace {
  const destinations = new Destinations(api, directory);
  const downloads = new Downloads(api, apiUrl);
  return {
    readHistory: (place, address, range) => history.within(place, address, range),
    destination: (requester, from, target) => destinations.resolve(requester, from, target),
    async threadUnder(place, _requester, handle) {
      const { channelId, messageId } = parseHandle(handle);
      const channel = channelId === place.channel ? await directory.channel(channelId) : undefined;
      if (!channel || !directory.allowsThreads(channel)) return undefined;
      const message = await unlessRefused(api.message(channelId, messageId));
      return message && threadOn(channel, messageId, textOf(message, directory));
    },
    download: (attachment, maxBytes, signal) => downloads.download(attachment, maxBytes, signal),
  };
}
