import type { WebClient } from "@slack/web-api";
import type { Attachment } from "../../ports/events.js";
import { pause } from "../../util/async.js";
import { readWithin } from "../../util/read-within.js";
import { oneLine } from "../../util/text.js";
import { fetchFile } from "./files.js";
import { transcriptIn } from "./message-text.js";

/** Slack transcribes a clip after it has sent the message. */
const WAITS_MS = [0, 500, 1000, 2000, 4000];
const TIMEOUT_MS = 5000;
const MAX_BYTES = 100_000;

/** What is said in a clip, if Slack has written that down. */
export async function transcriptOf(
  client: WebClient,
  { name, source }: Attachment,
): Promise<string | undefined> {
  for (const waitMs of WAITS_MS) {
    await pause(waitMs);
    const { file = {} } = await client.files.info({ file: source.id ?? "" });
    if (file.transcription?.status === "processing") continue;
    const opening = transcriptIn(file);
    if (!file.transcription?.preview?.has_more || !file.vtt) return opening;
    return (await readCaptions(client, file.vtt, name).catch(() => undefined)) || opening;
  }
  return undefined;
}

async function readCaptions(client: WebClient, url: string, name: string): Promise<string> {
  const response = await fetchFile(client, new URL(url), name, AbortSignal.timeout(TIMEOUT_MS));
  const bytes = await readWithin(response.body, MAX_BYTES, () => new Error("The captions are too long"));
  // In WebVTT, a cue's words follow the line with its times.
  const cues = new TextDecoder().decode(bytes).matchAll(/-->.*\r?\n((?:.+(?:\r?\n|$))+)/g);
  return oneLine(Array.from(cues, ([, words = ""]) => words.replace(/^- /gm, "")).join(" "));
}
