import { estimateTokens, nameAndId, sum } from "../../../agent/index.js";
import type { Person, Remark } from "../../../ports/events.js";
import { clip } from "../../../util/text.js";
import { plural } from "../../../util/wording.js";
import { contentOf, type Layout, wallTime, withReplies } from "./lines.js";
import { addressedTo, byWorth } from "./ranking.js";

interface Detail {
  characters: number;
  hasLink: boolean;
}

/** A link costs as much as three short messages. */
const PLAIN: Detail = { characters: 400, hasLink: false };
const FOR_READER: Detail = { characters: 800, hasLink: true };
const BRIEF: Detail = { characters: 100, hasLink: false };
const BAREST: Detail = { characters: 30, hasLink: false };
/** For threads' first messages, which get the fullest at which they all fit in their share of the room. */
const OPENINGS: Detail[] = [{ characters: 800, hasLink: true }, { characters: 100, hasLink: true }, BRIEF];
const OPENINGS_SHARE = 0.6;
const READER_SHARE = 0.4;
const BEFORE_REPLIES_SHARE = 0.8;

/** As much of a channel as fits in `tokens`, with the room shared among its threads. */
export function abridge(remarks: Remark[], reader: Person, layout: Layout, tokens: number): string {
  const page = new Page(remarks, layout);
  const threads = remarks.filter(({ replies }) => replies?.length);
  const share = tokens * OPENINGS_SHARE;
  const fits = (detail: Detail): boolean => sum(threads, (thread) => page.costOf(thread, detail)) <= share;
  const opening = OPENINGS.find(fits) ?? BAREST;
  const threadOf = new Map(threads.flatMap((root) => (root.replies ?? []).map((reply) => [reply, root])));
  const addInThread = (remark: Remark, detail: Detail, most: number): void => {
    const root = threadOf.get(remark);
    if (root && !page.has(root)) page.add(root, opening === BAREST ? BRIEF : opening, most);
    if (!root || page.has(root)) page.add(remark, detail, most);
  };

  // What is asked of the reader goes in first, or in a busy channel there would be no room left for it.
  const forReader = addressedTo(reader, remarks);
  for (const remark of forReader) addInThread(remark, FOR_READER, tokens * READER_SHARE);
  for (const root of threads.toReversed())
    if (!page.has(root)) page.add(root, opening, tokens * BEFORE_REPLIES_SHARE);
  for (const remark of forReader) addInThread(remark, FOR_READER, tokens);
  for (const remark of byWorth(remarks)) if (!page.has(remark)) addInThread(remark, PLAIN, tokens);

  const unnamed = threads.filter((thread) => !page.has(thread)).length;
  const missing = unnamed > 0 ? `, and nothing of ${plural(unnamed, "older thread")}` : "";
  return `This shows ${page.size} of ${plural(withReplies(remarks).length, "message")}${missing}.\n${page.print()}`;
}

/** The messages chosen so far. Each date and each person's id is written once, and replies have no time. */
class Page {
  readonly #shown = new Map<Remark, { line: string; tokens: number }>();
  readonly #headings = new Set<string>();
  readonly #times: Map<Remark, string>;
  readonly #idsByName = new Map<string, Set<string>>();
  #tokens = 0;

  constructor(
    private readonly remarks: Remark[],
    private readonly layout: Layout,
  ) {
    this.#times = new Map(remarks.map((remark) => [remark, wallTime(remark.at, layout.timeZone)]));
    for (const { author } of withReplies(remarks))
      this.#idsByName.set(
        author.name,
        (this.#idsByName.get(author.name) ?? new Set<string>()).add(author.id),
      );
  }

  get size(): number {
    return this.#shown.size;
  }

  has(remark: Remark): boolean {
    return this.#shown.has(remark);
  }

  costOf(remark: Remark, detail: Detail): number {
    return estimateTokens(`${this.#lineOf(remark, detail)}${leftOut(remark.replies?.length ?? 0)}\n`);
  }

  /** Adds it, or changes its detail, unless the page would then be over `most` tokens. */
  add(remark: Remark, detail: Detail, most: number): void {
    const headings = [nameAndId(remark.author), this.#dayOf(remark)].filter(
      (heading) => heading && !this.#headings.has(heading),
    );
    const tokens = this.costOf(remark, detail);
    const growth =
      tokens - (this.#shown.get(remark)?.tokens ?? 0) + sum(headings, (text) => estimateTokens(text) + 1);
    if (this.#tokens + growth > most) return;
    this.#tokens += growth;
    this.#shown.set(remark, { line: this.#lineOf(remark, detail), tokens });
    for (const heading of headings) this.#headings.add(heading);
  }

  print(): string {
    const people = new Set([...this.#shown.keys()].map(({ author }) => nameAndId(author)));
    const lines = [`People: ${[...people].join(", ")}`];
    let day = "";
    for (const remark of this.remarks) {
      const { line } = this.#shown.get(remark) ?? {};
      if (line === undefined) continue;
      if (day !== this.#dayOf(remark)) lines.push(this.#dayOf(remark));
      day = this.#dayOf(remark);
      const { replies = [] } = remark;
      const shown = replies.flatMap((reply) => this.#shown.get(reply)?.line ?? []);
      lines.push(line + leftOut(replies.length - shown.length), ...shown);
    }
    return lines.join("\n");
  }

  #dayOf(remark: Remark): string {
    return this.#times.get(remark)?.split("T")[0] ?? "";
  }

  #lineOf(remark: Remark, { characters, hasLink }: Detail): string {
    const { author, text, link } = remark;
    const time = this.#times.get(remark)?.slice(-8, -3) ?? " ";
    const who = this.#idsByName.get(author.name)?.size === 1 ? author.name : nameAndId(author);
    const content = contentOf(remark, clip(text, characters), this.layout);
    return `${time} ${who}: ${content}${hasLink && link ? ` ${link}` : ""}`;
  }
}

const leftOut = (replies: number): string => (replies > 0 ? ` (${replies} more in thread)` : "");
