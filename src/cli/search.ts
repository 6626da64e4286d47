import { join } from "node:path";
import { Typesetter } from "../adapters/terminal/text.js";
import { peekAtBackend } from "../app/open-backend.js";
import { loadEnvironment } from "../config/environment.js";
import { SILENT_LOG } from "../config/log.js";
import { loadSettings } from "../config/settings.js";
import { openKnowledge, type Progress } from "../knowledge/index.js";
import { messageOf, SetupError } from "../ports/errors.js";
import type { Place } from "../ports/events.js";
import type { Passage } from "../ports/knowledge.js";
import type { Log } from "../ports/log.js";
import type { Backend } from "../ports/store.js";
import { oneLine } from "../util/text.js";
import { readCount } from "./count.js";

export interface SearchOptions {
  json?: boolean;
  limit?: string;
  channel?: string;
}

const DEFAULT_LIMIT = 5;
const CLEAR_LINE = "\r\x1b[K";

const typesetter = new Typesetter({ id: "", name: "" }, false);

export async function search(folder: string, words: string[], options: SearchOptions): Promise<void> {
  const query = words.join(" ").trim();
  if (!query) throw new SetupError('Say what to search for, as in: errand search "refund policy"');
  const limit = options.limit === undefined ? DEFAULT_LIMIT : readCount("--limit", options.limit, 9999);
  const place = options.channel === undefined ? undefined : placeOf(options.channel);
  const { redisUrl, embeddings } = loadEnvironment(folder, process.env);
  const settings = loadSettings(folder);

  const backend = await openBotStore(folder, redisUrl);
  const shelf = backend?.store.shelf("documents");
  const onProgress = process.stderr.isTTY ? showProgress : undefined;
  const knowledge = openKnowledge({ folder, settings, log: warnings(), shelf, embeddings, onProgress });
  try {
    const { documents, problems } = await knowledge.indexed().catch((error) => {
      throw new SetupError(
        `Cannot update the index: ${messageOf(error)}. Make sure that Errand may write to ${join(folder, "data")}.`,
      );
    });
    for (const { reason } of problems) tell(`Skipped: ${reason}`);
    const passages = await knowledge.search(query, { limit, place });

    if (onProgress) process.stderr.write(CLEAR_LINE);
    // As when the output is piped into `head`.
    process.stdout.on("error", () => process.exit());
    // What `plain` spells out is a valid escape in JSON too.
    for (const [index, passage] of passages.entries()) {
      console.log(typesetter.plain(options.json ? JSON.stringify(passage) : describe(passage, index + 1)));
    }
    if (documents === 0) tell(`There are no documents to search. Put some in ${join(folder, "knowledge")}.`);
    else if (passages.length === 0) tell("No passage matches.");
  } finally {
    await knowledge.close();
    await backend?.close();
  }
}

/** The channel is known by what was typed alone, be that its name or its id. */
function placeOf(typed: string): Place {
  const key = typed.replace(/^#/, "");
  return { platform: "terminal", workspace: "", channel: key, channelName: key, direct: /^dm$/i.test(typed) };
}

async function openBotStore(folder: string, redisUrl: string | undefined): Promise<Backend | undefined> {
  let backend: Backend | undefined;
  try {
    backend = await peekAtBackend(folder, redisUrl, SILENT_LOG);
    await backend?.store.shelf("documents").list();
    return backend;
  } catch (error) {
    await backend?.close();
    tell(`Changes made from chat are left out, since the bot's store cannot be read. ${messageOf(error)}`);
    return undefined;
  }
}

/** Shows each kind of warning once. Those about unreadable files come from the summary instead. */
function warnings(): Log {
  const shown = new Set<string>();
  const warn = (fields: object, message: string): void => {
    if ("reason" in fields || shown.has(message)) return;
    shown.add(message);
    tell(`Warning: ${message}.${"error" in fields ? ` ${fields.error}` : ""}`);
  };
  return { ...SILENT_LOG, warn };
}

function showProgress({ stage, done, total }: Progress): void {
  const doing = stage === "reading" ? "Reading documents" : "Embedding passages";
  process.stderr.write(`${CLEAR_LINE}${doing}: ${done} of ${total}`);
}

function tell(message: string): void {
  console.error((process.stderr.isTTY ? CLEAR_LINE : "") + typesetter.plain(oneLine(message)));
}

function describe({ file, headings, page, url, text }: Passage, rank: number): string {
  const source = [file, ...headings].join(" > ") + (page ? `, page ${page}` : "");
  const lines = [...(url ? [url] : []), ...text.split("\n")];
  return `${rank}. ${oneLine(source)}\n${lines.map((line) => `   ${line}`.trimEnd()).join("\n")}\n`;
}
