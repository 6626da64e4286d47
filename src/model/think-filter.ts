const OPEN = "<think>";
const CLOSE = "</think>";
const TOKEN = /(<\/?think>|`+)/;

/**
 * Takes `<think>` blocks out of streamed text, wherever the chunks are cut. Tags in Markdown code
 * are text, and so is a tag in the middle of an answer that is never closed.
 */
export class ThinkFilter {
  /** The answer so far. */
  text = "";
  /** Some chat templates write `<think>` into the prompt, so that only the closing tag arrives. */
  beganInThought = false;

  /** The end of the input, while more of it could still make it a tag or a longer run of backticks. */
  #undecided = "";
  #thought: string | undefined;
  #sawTag = false;
  #openTicks = 0;
  #holding: boolean;

  /** With `expectThought`, nothing is emitted until a tag or the end shows what the text is. */
  constructor(
    private readonly emit: (delta: string) => void,
    expectThought = false,
  ) {
    this.#holding = expectThought;
  }

  push(delta: string): void {
    const input = this.#undecided + delta;
    const cut = undecidedFrom(input);
    this.#undecided = input.slice(cut);
    for (const token of input.slice(0, cut).split(TOKEN)) this.#take(token);
  }

  end(truncated: boolean): void {
    this.#take(this.#undecided);
    if (this.#holding && truncated) this.#dropOpeningThought();
    this.#stopHolding();
    if (this.#thought !== undefined && this.text && !truncated) this.#show(OPEN + this.#thought);
  }

  #take(token: string): void {
    if (this.#thought !== undefined) {
      this.#thought = token === CLOSE ? undefined : this.#thought + token;
    } else if (token === OPEN && !this.#openTicks) {
      this.#stopHolding();
      this.#sawTag = true;
      this.#thought = "";
    } else if (token === CLOSE && this.#closesOpeningThought()) {
      this.#dropOpeningThought();
    } else {
      if (token.startsWith("`")) this.#trackCode(token.length);
      this.#show(token);
    }
  }

  /** After a space or a quotation mark, the tag is being talked about. */
  #closesOpeningThought(): boolean {
    return this.#holding || !(this.#sawTag || this.#openTicks || /[ "']/.test(this.text.slice(-1)));
  }

  #dropOpeningThought(): void {
    this.text = "";
    this.beganInThought = true;
    this.#sawTag = true;
    this.#holding = false;
    this.#openTicks = 0;
  }

  #trackCode(ticks: number): void {
    if (!this.#openTicks) this.#openTicks = ticks;
    else if (ticks === this.#openTicks) this.#openTicks = 0;
  }

  #show(text: string): void {
    const visible = this.text ? text : text.trimStart();
    this.text += visible;
    if (visible && !this.#holding) this.emit(visible);
  }

  #stopHolding(): void {
    if (this.#holding && this.text) this.emit(this.text);
    this.#holding = false;
  }
}

function undecidedFrom(input: string): number {
  const bracket = input.lastIndexOf("<");
  const tail = input.slice(Math.max(bracket, 0));
  if ([OPEN, CLOSE].some((tag) => tag !== tail && tag.startsWith(tail))) return input.length - tail.length;
  let cut = input.length;
  while (input[cut - 1] === "`") cut--;
  return cut;
}
