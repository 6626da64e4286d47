import { parseJson } from "../../ports/json.js";
import type { ModelMessage } from "../../ports/model.js";
import { mapMarkdown } from "../../util/markdown/regions.js";

// A link that a model makes up can carry what it knows to whoever wrote the outside text.

/** What some platform might make a link of: a scheme, or a dotted name. */
const LINK_LIKE = /:\/\/|<[a-z][\w+.-]*:|[\p{L}\p{N}_-][.。．｡]\p{L}{2}|\d\.\d+\.\d+\.\d/iu;
const INLINE_LINK = /(!?\[[^[\]\n]{0,500}\]\([^\s()]{1,2000}\))/;
const OPENING = /^(?:[([*_"'“‘]*)(?:[^\0-\x7f]+(?=https?:))?/;
const CLOSING = /[)\]*_"'”’.,;:!?。]{0,8}$/;

export type IsKnown = (link: string) => boolean;

/**
 * Whether a link came from a person, a tool or the operator. One that the model wrote first does not
 * count, though a tool has echoed it since.
 */
export function linksIn(trusted: string[], messages: ModelMessage[]): IsKnown {
  const written = (message: ModelMessage): string =>
    message.role === "assistant"
      ? [
          message.text,
          ...message.calls.map((call) => JSON.stringify(parseJson(call.arguments) ?? call.arguments)),
        ].join("\n")
      : message.text;
  const texts = messages.map(written);
  return (link) => {
    if (trusted.some((text) => text.includes(link))) return true;
    const first = messages[texts.findIndex((text) => text.includes(link))];
    return first !== undefined && first.role !== "assistant";
  };
}

/** The Markdown with each link that is not known shown as text that cannot be clicked. */
export function withoutNewLinks(markdown: string, isKnown: IsKnown): string {
  const pieces: string[] = [];
  const keep = (piece: string): string => {
    // Side by side, a known address could run on into the next piece, or their backticks join.
    const lastWord = pieces.at(-1)?.split(/\s/).at(-1) ?? "";
    const runsOn = LINK_LIKE.test(lastWord) && !/`$|\]\(.*\)$/.test(lastWord) && /^\S/.test(piece);
    if (piece)
      pieces.push(runsOn || (/[`\\]$/.test(lastWord) && piece.startsWith("`")) ? ` ${piece}` : piece);
    return piece;
  };
  mapMarkdown(markdown, {
    prose: (prose) =>
      prose
        .split(INLINE_LINK)
        .map((piece, index) => keep((index % 2 === 0 ? inProse : inLink)(piece, isKnown)))
        .join(""),
    // Some platforms make links in code too.
    code: (code) =>
      keep(
        code.replace(/[^\s`"']+/g, (word) => (isKnown(word.replace(CLOSING, "")) ? word : breakScheme(word))),
      ),
  });
  return pieces.join("");
}

/** For plain text, such as a title, in which no link is wanted at all. */
export function unlink(text: string): string {
  return text.replace(/\S+/g, (word) =>
    LINK_LIKE.test(word) ? breakScheme(word).replace(/[.。．｡](?=[\p{L}\p{N}])/gu, "[.]") : word,
  );
}

const breakScheme = (word: string): string => word.replaceAll("://", "[:]//");

function inLink(link: string, isKnown: IsKnown): string {
  const [, label = "", target = ""] = /\[(.*)\]\((.*)\)/.exec(link) ?? [];
  // Such as `handlers[name](request)`, which leads nowhere.
  if (!/[.:/&\\%]/.test(target)) return inProse(link, isKnown);
  const shown = inProse(label, isKnown);
  const isKept = LINK_LIKE.test(target) && isKnown(target.replace(/^<|>$/g, ""));
  return isKept ? `[${shown}](${target})` : `${shown} (${asCode(target)})`;
}

function inProse(prose: string, isKnown: IsKnown): string {
  const inWord = (word: string): string => {
    const [opening = ""] = OPENING.exec(word) ?? [];
    const rest = word.slice(opening.length);
    const [closing = ""] = CLOSING.exec(rest.slice(-8)) ?? [];
    const link = rest.slice(0, rest.length - closing.length);
    // An entity or a backslash can spell any character.
    if (
      !LINK_LIKE.test(link.replace(/&#?\w{1,10};/g, ".").replaceAll("\\", "")) ||
      isKnown(link.replace(/^<|>$/g, ""))
    )
      return word;
    // A call such as `path.join(a,` reads better with its name alone in code.
    const call = link.includes("://") ? -1 : link.indexOf("(");
    return (
      opening +
      (call > 0 ? asCode(link.slice(0, call)) + inWord(link.slice(call) + closing) : asCode(link) + closing)
    );
  };
  // A stray backtick could pair with one of ours, and any other kind of link begins with one of these.
  return prose
    .replaceAll("`", "'")
    .replace(/\](?=[(:])/g, "]\u200b")
    .replace(/\S+/g, inWord);
}

const asCode = (link: string): string => `\`${breakScheme(link).replaceAll("`", "'")}\``;
