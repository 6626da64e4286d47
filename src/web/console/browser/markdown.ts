import { type Child, el, flatten } from "./dom.js";
import { personName } from "./format.js";
import markdownIt, { type Token } from "./libraries/markdown-it.js";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const MENTION = /<([@#])([^\s<>]+)>/;
/** The page has its own headings, so a reply's are set below them. */
const HEADING = /^h[1-6]$/;

const parser = markdownIt({ html: false, linkify: true, breaks: true });
parser.validateLink = (url) => SAFE_LINK.test(url);
// File names such as notes.md look like hosts.
parser.linkify.set({ fuzzyLink: false });

/** Untrusted Markdown as elements, built from the parser's tokens. No image is ever loaded. */
export function markdown(source: string): HTMLElement {
  const root = el("div", { class: "prose" });
  let parent: HTMLElement = root;
  const add = (token: Token): void => {
    if (token.hidden) return;
    if (token.type === "inline") token.children?.forEach(add);
    else if (token.nesting === 1) parent = parent.appendChild(container(token));
    else if (token.nesting === -1) parent = parent.parentElement ?? root;
    else parent.append(...flatten(leaf(token)));
  };
  parser.parse(source, {}).forEach(add);
  return root;
}

function container(token: Token): HTMLElement {
  if (token.tag === "a") return link(token.attrGet("href"));
  if (token.tag === "ol") return el("ol", { start: token.attrGet("start") ?? undefined });
  if (token.tag === "table") return el("table", { tabindex: 0 });
  if (HEADING.test(token.tag)) return el("h3");
  const element = document.createElement(token.tag);
  const [, alignment] = String(token.attrGet("style")).split("text-align:");
  if (alignment) element.style.textAlign = alignment;
  return element;
}

function leaf(token: Token): Child {
  switch (token.type) {
    case "code_inline":
      return el("code", {}, token.content);
    case "code_block":
    case "fence": {
      const text = token.content.replace(/\n$/, "");
      return el("pre", { tabindex: 0 }, token.info.trim() === "diff" ? diffLines(text) : text);
    }
    case "hardbreak":
    case "softbreak":
      return el("br");
    case "hr":
      return el("hr");
    case "image":
      return link(token.attrGet("src"), `Image: ${token.content || token.attrGet("src")}`);
    default:
      return withMentions(token.content);
  }
}

function diffLines(text: string): Child[] {
  return text.split(/(?<=\n)/).map((line) => {
    if (line.startsWith("+")) return el("ins", {}, line);
    return line.startsWith("-") ? el("del", {}, line) : line;
  });
}

function link(target: string | number | null, label?: string): HTMLElement {
  const href = String(target);
  if (!SAFE_LINK.test(href)) return el("span", {}, label);
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}

function withMentions(text: string): Child[] {
  const [before, ...rest] = text.split(MENTION);
  const parts: Child[] = [before];
  for (let at = 0; at < rest.length; at += 3) {
    const [sign, id = "", after] = rest.slice(at, at + 3);
    parts.push(el("span", { class: "mention" }, sign === "@" ? `@${personName(id)}` : `#${id}`), after);
  }
  return parts;
}
