import { styleText } from "node:util";
import MarkdownIt from "markdown-it";
import type { Person } from "../../ports/events.js";
import { findBlocks, marginOf } from "../../util/markdown/blocks.js";
import { tablesToText } from "../../util/markdown/tables.js";

type Style = Parameters<typeof styleText>[0];

/** Controls other than tab and line feed, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

const parser = new MarkdownIt();

/** Turns untrusted text into what may be written to a terminal. Nothing else may produce output. */
export class Typesetter {
  constructor(
    private readonly person: Person,
    private readonly colour: boolean,
  ) {}

  /** Unsafe characters are spelled out, so that an approval hides nothing. */
  plain(text: string, style?: Style): string {
    const safe = text
      .replaceAll("\r\n", "\n")
      .replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
    return this.colour && style && safe ? styleText(style, safe, { validateStream: false }) : safe;
  }

  /** An answer keeps its Markdown marks: what has been streamed cannot be restyled. */
  answer(markdown: string): string {
    return this.plain(this.#named(markdown));
  }

  /** Markdown that is known whole, with its marks and escapes resolved. */
  markdown(source: string): string {
    const markdown = tablesToText(source.replaceAll("\r\n", "\n"));
    let result = "";
    let done = 0;
    for (const block of findBlocks(markdown)) {
      const lines = markdown.slice(block.start, block.end).split("\n");
      result += this.plain(markdown.slice(done, block.start));
      if (block.kind === "fence") {
        result += this.code(lines.slice(1, block.closed ? -1 : undefined).join("\n"));
      } else if (block.kind === "indented") result += this.plain(lines.join("\n"));
      else result += lines.map((line) => this.#line(line)).join("\n");
      done = block.end;
    }
    return result + this.plain(markdown.slice(done));
  }

  indented(source: string): string {
    return this.markdown(source).replace(/^(?=.)/gm, "    ");
  }

  code(text: string): string {
    return `    ${this.plain(text).replaceAll("\n", "\n    ")}`;
  }

  #line(line: string): string {
    const margin = marginOf(line);
    let result = margin;
    let boldDepth = 0;
    let address = "";
    for (const token of parser.parseInline(line.slice(margin.length), {})[0]?.children ?? []) {
      if (token.tag === "strong") boldDepth += token.nesting;
      else if (token.type === "text") {
        result += this.plain(this.#named(token.content), boldDepth ? "bold" : undefined);
      } else if (token.type === "code_inline") result += this.plain(`\`${token.content}\``, "cyan");
      else if (token.type === "link_open") {
        address = token.info === "auto" ? "" : ` (${token.attrGet("href")})`;
      } else if (token.type === "link_close") result += this.plain(address);
      else if (token.type === "image") result += this.plain(`${token.content} (${token.attrGet("src")})`);
      else result += this.plain(token.markup);
    }
    return result;
  }

  #named(text: string): string {
    return text.replaceAll(`<@${this.person.id}>`, () => this.person.name);
  }
}
