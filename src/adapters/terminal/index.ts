import { once } from "node:events";
import { userInfo } from "node:os";
import { createInterface, type Interface } from "node:readline";
import type { Adapter, Intake } from "../../ports/adapter.js";
import type { Content, TextFile } from "../../ports/content.js";
import { messageOf } from "../../ports/errors.js";
import { OPERATOR_ID, type Person } from "../../ports/events.js";
import { Dialogue, PLACE, PLATFORM } from "./dialogue.js";
import { saveFile } from "./files.js";
import { Menu, type Suggestion } from "./menu.js";
import { Screen } from "./screen.js";
import { Typesetter } from "./text.js";
import { Transcript } from "./transcript.js";

export type { Suggestion };

export interface TerminalOptions {
  input: NodeJS.ReadableStream;
  output: NodeJS.WritableStream;
  /** Markdown. */
  greeting?: string;
  suggestions?: Suggestion[];
  /** Where files from the agent are saved. It is made when the first one arrives. */
  filesDirectory?: string;
}

export interface TerminalAdapter extends Adapter<Content> {
  /** Resolves when the person has quit, or piped input is answered. Rejects if piped input could not be. */
  closed: Promise<void>;
}

export function createTerminalAdapter({
  input,
  output,
  greeting,
  suggestions = [],
  filesDirectory = "data/files",
}: TerminalOptions): TerminalAdapter {
  const interactive = isTerminal(input) && isTerminal(output) && process.env.TERM !== "dumb";
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const person: Person = { id: OPERATOR_ID, name: userName(), timeZone };
  const typeset = new Typesetter(person, interactive && !process.env.NO_COLOR);
  const menu = new Menu(suggestions);
  const transcript = new Transcript((text) => (screen ?? output).write(text), typeset, menu);
  const quitting = new AbortController();
  let screen: Screen | undefined;
  let dialogue: Dialogue | undefined;
  let failure: unknown;
  let working = 0;

  const quit = (): void => quitting.abort();
  const closed = once(quitting.signal, "abort").then(() => {
    if (failure) throw failure;
  });
  // The caller may not be waiting yet.
  closed.catch(() => {});

  function showPrompt(): void {
    screen?.setPrompt(
      `${working > 0 ? typeset.plain("working… ", "dim") : ""}${typeset.plain(">", "green")} `,
    );
  }

  async function converse(reader: Interface, dialogue: Dialogue): Promise<void> {
    for await (const typed of reader) {
      // Trimming also removes a byte-order mark.
      const line = typed.trim();
      if (!interactive) await dialogue.untilIdle(quitting.signal);
      if (quitting.signal.aborted || dialogue.isQuit(line)) return;
      await dialogue.send(line).catch((error: unknown) => {
        if (!interactive) throw error;
        transcript.say(typeset.plain(`That was not sent (${messageOf(error)}). Please try again.`, "red"));
      });
    }
    if (!interactive) await dialogue.untilIdle(quitting.signal);
  }

  async function interrupt(): Promise<void> {
    if (screen?.discardTyping()) return;
    if (!(await dialogue?.interrupt().catch(() => false))) quit();
  }

  async function start(intake: Intake): Promise<void> {
    // As when the output is piped into `head`.
    output.on("error", quit);
    if (greeting) transcript.say(typeset.markdown(greeting));
    transcript.suggest(suggestions);
    for (const card of (await intake.inspect(PLACE)).cards) transcript.resume(card);
    if (quitting.signal.aborted) return;

    if (interactive) {
      transcript.endStream();
      screen = new Screen(input, output);
      screen.reader.on("SIGINT", interrupt);
      showPrompt();
    }
    const reader = screen?.reader ?? createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY });
    quitting.signal.addEventListener("abort", () => reader.close());
    dialogue = new Dialogue(intake, person, menu, (text) => transcript.say(typeset.plain(text)));
    converse(reader, dialogue).then(quit, (error: unknown) => {
      failure = error;
      quit();
    });
  }

  async function save(id: string, file: TextFile): Promise<void> {
    if (transcript.has(id)) return;
    const outcome = await saveFile(filesDirectory, file).then(
      (path) => typeset.plain(`Saved ${path}`),
      (error: unknown) => typeset.plain(`Could not save ${file.name} (${messageOf(error)}).`, "red"),
    );
    transcript.file(id, file, outcome);
  }

  return {
    platform: PLATFORM,
    closed,
    start,
    stop: async () => quit(),
    isReady: () => dialogue !== undefined && !quitting.signal.aborted,
    describe: async (message) => message,
    readThread: async () => [],
    groupsOf: async () => [],
    takesBinaryFiles: true,
    render: (content) => [content],
    async post({ key, part }) {
      // If this fails, the new card only gets higher numbers.
      if ("footer" in part) await dialogue?.refreshMenu().catch(() => {});
      if (part.kind === "file") await save(key, part);
      else transcript.post(key, part);
      return key;
    },
    edit: async ({ part }, id) => (part.kind === "file" ? save(id, part) : transcript.edit(id, part)),
    remove: async (_to, id) => transcript.endStream(id),
    find: async (_to, key) => (transcript.has(key) ? key : undefined),
    async preview({ key, part }, id = key) {
      transcript.preview(id, part.markdown);
      return id;
    },
    whisper: async (_to, _personId, markdown) => transcript.say(typeset.markdown(markdown)),
    async showWorking(_to, signal) {
      if (signal.aborted) return;
      working++;
      showPrompt();
      await once(signal, "abort");
      working--;
      showPrompt();
    },
  };
}

function isTerminal(stream: object): boolean {
  return "isTTY" in stream && stream.isTTY === true;
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no account.
    return "user";
  }
}
