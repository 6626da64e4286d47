import type { SSEStreamingApi } from "hono/streaming";
import { turnIdOf } from "../../agent/index.js";
import { visibleTo } from "../transcript/audience.js";
import type { Entry, PreviewEvent } from "../transcript/entries.js";
import { entriesAfter } from "../transcript/read.js";
import type { News } from "./follow.js";

/** Proxies close a connection that has been silent for a minute, some for half of one. */
const HEARTBEAT_MS = 15_000;

export async function sendEvents(
  stream: SSEStreamingApi,
  looks: AsyncIterable<News>,
  reader: string | undefined,
  lastEventId: string | undefined,
  show: (entry: Entry) => Promise<unknown>,
): Promise<void> {
  let lastId = lastEventId;
  let known: Entry[] = [];
  let lastPreview: string | undefined;
  let beatAt = 0;
  for await (const { transcript, preview } of looks) {
    if (Date.now() - beatAt > HEARTBEAT_MS) {
      beatAt = Date.now();
      await stream.write(": open\n\n");
    }
    known = transcript ?? known;
    for (const entry of entriesAfter(visibleTo(transcript ?? [], reader), lastId)) {
      await stream.writeSSE({ id: entry.id, event: entry.type, data: JSON.stringify(await show(entry)) });
      lastId = entry.id;
    }
    if (!preview) continue;
    const event: PreviewEvent = { type: "preview", turn: turnIdOf(preview.key), ...preview };
    const data = JSON.stringify(event);
    const isOvertaken = known.some((entry) => "key" in entry && entry.key === preview.key);
    if (data !== lastPreview && !isOvertaken) await stream.writeSSE({ event: "preview", data });
    lastPreview = data;
  }
}
