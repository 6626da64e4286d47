import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";
import stringWidth from "string-width";

const graphemes = new Intl.Segmenter();

/** Lines typed at a prompt, with output written above it. */
export class Screen {
  readonly reader: Interface;
  /** The last row of output, if its line is unfinished. It is drawn again when more of it arrives. */
  #openRow = "";
  #closed = false;

  constructor(
    input: NodeJS.ReadableStream,
    private readonly output: NodeJS.WritableStream & { columns?: number },
  ) {
    this.reader = createInterface({ input, output, terminal: true, prompt: "" });
    this.reader.on("line", () => {
      this.#openRow = "";
      this.reader.prompt();
    });
    this.reader.on("close", () => {
      this.#erase(this.reader.getCursorPos().rows);
      this.#closed = true;
    });
  }

  setPrompt(prompt: string): void {
    if (this.#closed) return;
    this.#syncPromptRows();
    this.reader.setPrompt(prompt);
    this.reader.prompt(true);
  }

  /** Text that does not end its line must hold no colour codes. */
  write(addition: string): void {
    const promptRows = this.#closed ? 0 : this.#syncPromptRows();
    this.#erase(promptRows + (this.#openRow ? 1 : 0));
    const text = this.#openRow + addition.replaceAll("\t", "    ");
    this.#openRow = lastRowOf(
      text.slice(text.lastIndexOf("\n") + 1),
      this.output.columns || Number.POSITIVE_INFINITY,
    );
    // To redraw, readline first moves up by as many rows as the cursor was below the prompt.
    this.output.write(text + "\n".repeat(promptRows + (this.#openRow ? 1 : 0)));
    if (!this.#closed) this.reader.prompt(true);
  }

  /** Empties the line being typed, and says whether there was anything on it. */
  discardTyping(): boolean {
    if (this.reader.line === "") return false;
    this.reader.write(null, { ctrl: true, name: "e" });
    this.reader.write(null, { ctrl: true, name: "u" });
    return true;
  }

  /** How far the cursor is below the prompt. readline's own count misses a paste that wraps. */
  #syncPromptRows(): number {
    const { rows } = this.reader.getCursorPos();
    Object.assign(this.reader, { prevRows: rows });
    return rows;
  }

  #erase(rowsAbove: number): void {
    moveCursor(this.output, 0, -rowsAbove);
    cursorTo(this.output, 0);
    clearScreenDown(this.output);
  }
}

function lastRowOf(line: string, columns: number): string {
  let start = 0;
  let used = 0;
  for (const { segment, index } of graphemes.segment(line)) {
    const width = stringWidth(segment);
    if (used + width > columns) [start, used] = [index, 0];
    used += width;
  }
  return line.slice(start);
}
