import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Card, Checklist, Content, TextFile } from "../../ports/content.js";
import { oneLine } from "../../util/text.js";
import { controlsOf, type Menu, type Suggestion } from "./menu.js";
import type { Typesetter } from "./text.js";

/** Only recent messages are ever edited; an older one would just be printed afresh. */
const MAX_REMEMBERED = 200;
/** A mention, a line break or a surrogate pair whose end has not arrived. */
const UNFINISHED = /(?:<(?:@\w*)?|\r|\p{Surrogate})$/u;

const MARKS = { pending: " ", running: ">", waiting: "?", done: "x", failed: "!", skipped: "-" };

type Printable = Exclude<Content, TextFile>;

/** An approval that waits has a way to say yes and a way to say no, so a lone control is Undo. */
function isDecided(card: Card): boolean {
  return controlsOf(card).length <= (card.kind === "approval" ? 1 : 0);
}

/** Output that can only grow: a message that changes is continued if it can be, or else repeated. */
export class Transcript {
  /** By message id: the Markdown printed so far, or a card or a checklist as JSON. */
  readonly #printed = new LRUCache<string, string>({ max: MAX_REMEMBERED });
  /** The answer whose last line is still open. */
  #streaming: string | undefined;
  /** The card that the latest output was about. */
  #latestCard: string | undefined;

  constructor(
    private readonly write: (text: string) => void,
    private readonly typeset: Typesetter,
    private readonly menu: Menu,
  ) {}

  has(id: string): boolean {
    return this.#printed.has(id);
  }

  /** Prints text from the typesetter as a paragraph of its own. */
  say(text: string): void {
    this.endStream();
    this.#latestCard = undefined;
    this.write(`${text.trimEnd()}\n\n`);
  }

  suggest(suggestions: Suggestion[]): void {
    const lines = suggestions.map(({ title, command }, index) =>
      this.#item(
        index + 1,
        this.typeset.plain(title) + (command ? `: ${this.typeset.plain(command, "cyan")}` : ""),
      ),
    );
    if (lines.length > 0) this.say(lines.join("\n"));
  }

  /** A card from before this process began. One that has been decided is only recalled. */
  resume(card: Card): void {
    this.#card(card, isDecided(card) ? this.#title(card) : this.#body(card));
  }

  post(id: string, content: Printable): void {
    if ("footer" in content) {
      this.#card(content, this.#body(content), id);
      this.#printed.set(id, JSON.stringify(content));
    } else {
      this.edit(id, content);
    }
  }

  edit(id: string, content: Printable): void {
    const isNew = (text: string): boolean => this.#printed.get(id) !== text;
    if ("footer" in content) {
      this.#revise(id, content);
      this.#printed.set(id, JSON.stringify(content));
    } else if (content.kind === "plan") {
      this.#checklist(id, content);
    } else if (content.kind === "notice") {
      if (isNew(content.markdown)) this.say(this.typeset.markdown(content.markdown));
      this.#printed.set(id, content.markdown);
    } else {
      this.#extend(id, content.markdown.trimEnd());
      this.endStream(id);
    }
  }

  /** `outcome` is from the typesetter. */
  file(id: string, { name, markdown }: TextFile, outcome: string): void {
    this.say([this.typeset.markdown(markdown).trimEnd(), outcome].filter(Boolean).join("\n"));
    this.#printed.set(id, name);
  }

  preview(id: string, markdown: string): void {
    this.#extend(id, markdown.replace(UNFINISHED, "").trimEnd());
  }

  /** Ends the open line, if it belongs to this message or no message is named. */
  endStream(id = this.#streaming): void {
    if (id === undefined || id !== this.#streaming) return;
    this.#streaming = undefined;
    this.write("\n\n");
  }

  /** A card that waits is repeated if what is to be decided has changed. Otherwise its footer is enough. */
  #revise(id: string, card: Card): void {
    const before: Partial<Card> = JSON.parse(this.#printed.get(id) ?? "{}");
    const areListed = controlsOf(card).every((control) => this.menu.lists(control));
    const isSame = card.markdown === before.markdown && card.details === before.details;
    if (!isDecided(card) && !(areListed && isSame)) this.#card(card, this.#body(card), id);
    // A footer that has only lost its end, such as an offer of Undo, says nothing new.
    else if (!areListed || !(before.footer ?? "").startsWith(card.footer)) {
      this.#card(card, this.#latestCard === id ? "" : this.#title(card), id);
    }
  }

  /** `head` is from the typesetter. */
  #card(card: Card, head: string, id?: string): void {
    const { typeset } = this;
    const items = this.menu
      .add(card)
      .map(({ number, control }) => this.#item(number, typeset.plain(oneLine(control.label))));
    this.say([head, typeset.markdown(card.footer), ...items].filter(Boolean).join("\n"));
    this.#latestCard = id;
  }

  #title({ title = "" }: Card): string {
    return this.typeset.plain(title, "bold");
  }

  #body({ markdown, readable, details = "" }: Card): string {
    const { typeset } = this;
    const fields = readable === undefined ? details && typeset.code(details) : typeset.indented(readable);
    return [typeset.markdown(markdown), fields].filter(Boolean).join("\n");
  }

  /** Whole at first, and then only what has changed. */
  #checklist(id: string, checklist: Checklist): void {
    const { typeset } = this;
    const { title, steps, markdown } = checklist;
    const before: Partial<Checklist> = JSON.parse(this.#printed.get(id) ?? "{}");
    const changed = steps.filter(
      (step) => !before.steps?.some((earlier) => isDeepStrictEqual(earlier, step)),
    );
    const lines = [
      title !== before.title && typeset.plain(oneLine(title), "bold"),
      ...changed.map(
        ({ title, status, note }) =>
          `  [${MARKS[status]}] ${typeset.plain(oneLine(title))} ${typeset.plain(`(${note ?? status})`, "dim")}`,
      ),
      markdown !== before.markdown && typeset.markdown(markdown),
    ].filter(Boolean);
    if (lines.length > 0) this.say(lines.join("\n"));
    this.#printed.set(id, JSON.stringify(checklist));
  }

  #extend(id: string, markdown: string): void {
    const before = this.#printed.get(id) ?? "";
    const continues = markdown.startsWith(before);
    const rest = continues ? markdown.slice(before.length) : markdown;
    this.#printed.set(id, markdown);
    if (rest === "") return;
    if (!continues || this.#streaming !== id) this.endStream();
    this.write(this.typeset.answer(rest));
    this.#streaming = id;
    this.#latestCard = undefined;
  }

  #item(number: number, text: string): string {
    return `  ${this.typeset.plain(`${number}.`, "bold")} ${text}`;
  }
}
