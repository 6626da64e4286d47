import { asText, type Json, type JsonObject } from "../../ports/json.js";
import { clip, oneLine } from "../../util/text.js";
import { literal } from "../../util/wording.js";
import { maskSecrets } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { unlink } from "../guard/links.js";
import { MENTION } from "./glosses.js";

// A card shows every argument, and nothing in a value may hide, format or mention anything.

/** Invisible characters, less the selector that makes an emoji of a symbol. */
const UNSEEN = /(?!\n|\t|\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
/** Text that every platform's Markdown shows as it is. A second colon could make an emoji, and a dotted name a link. */
const PLAIN =
  /^(?!.*(?: {2}|:\S*:|:\/|\S\.\p{L}{2}))[\p{L}\p{N}\p{Sc}][\p{L}\p{M}\p{N}\p{Sc} .,:;'’"/()+%?!=-]*$/u;
const SIMPLE_KEY = /^[\w-]{1,40}$/;
const LONGEST_INLINE = 100;
const DEEPEST_FIELD = 3;

type Glosses = Map<string, string>;

/** Every argument as JSON. */
export function showArguments(args: JsonObject): string {
  const lines = Object.entries(args).map(
    ([key, value]) => `${SIMPLE_KEY.test(key) ? key : asJson(key)}: ${asJson(value)}`,
  );
  return lines.join("\n") || "(no arguments)";
}

/** Every argument as a labelled field, in Markdown. */
export function showFields(args: JsonObject, glosses: [string, string][] = []): string {
  const words = new Map(glosses);
  return Object.entries(args)
    .flatMap(([key, value]) => fieldsOf([labelOf(key)], value, words))
    .join("\n");
}

/** A call in one line of plain text, for lists and for other cards. A private one gives only its tool. */
export function briefOf({ title, tool, args, secrets, isPrivate, exposure }: Call): string {
  if (isPrivate) return tool;
  const values = Object.entries(maskSecrets(args, secrets)).map(
    ([key, value]) => `${key}: ${clip(asText(value), 40)}`,
  );
  const brief = visible(
    title ?? clip(oneLine(values.length > 0 ? `${tool} (${values.join(", ")})` : tool), 150),
  );
  return exposure ? unlink(brief) : brief;
}

/** `orderId` and `order_id` are "Order id". */
export function inWords(key: string): string {
  const words = key
    .replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (capital) => ` ${capital.toLowerCase()}`)
    .replace(/[_-]+/g, " ")
    .trim();
  return words.replace(/^./, (first) => first.toUpperCase()) || key;
}

export const visible = (text: string): string => text.replaceAll("\r\n", "\n").replace(UNSEEN, spell);
/** For a card's `details`. */
export const verbatim = (text: string): string => visible(text).replaceAll("`", spell);
/** Platforms disagree on which fence closes a block, so none is left inside. */
export const textBlock = (text: string, language = ""): string =>
  `\`\`\`${language}\n${visible(text).replace(/`{3,}/g, spell)}\n\`\`\``;

const asJson = (value: Json): string => verbatim(JSON.stringify(value, null, 2));
const labelOf = (key: string): string =>
  SIMPLE_KEY.test(key) ? literal(inWords(key)) : `\`${asJson(key)}\``;

function spell(characters: string): string {
  return characters.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function fieldsOf(path: string[], value: Json, glosses: Glosses): string[] {
  const label = `**${path.join(" › ")}:**`;
  const inline = inlineOf(value, glosses);
  if (inline !== undefined) return [`${label} ${inline}`];
  if (typeof value === "string") return [`${label}\n${textBlock(withNames(value, glosses))}`];
  if (path.length === DEEPEST_FIELD) return [`${label}\n${textBlock(asJson(value))}`];
  return Object.entries(value ?? {}).flatMap(([key, item]) =>
    fieldsOf([...path, Array.isArray(value) ? String(Number(key) + 1) : labelOf(key)], item, glosses),
  );
}

/** Undefined for a value that needs lines of its own. */
function inlineOf(value: Json, glosses: Glosses): string | undefined {
  if (typeof value === "string") return inlineText(value, glosses);
  if (typeof value !== "object" || value === null) return String(value);
  if (Object.keys(value).length === 0) return `\`${JSON.stringify(value)}\``;
  if (!Array.isArray(value)) return undefined;
  const isItem = (item: Json): boolean => typeof item !== "object" && !String(item).includes(",");
  const items = value.map((item) => (isItem(item) ? inlineOf(item, glosses) : undefined));
  return items.includes(undefined) ? undefined : items.join(", ");
}

function inlineText(value: string, glosses: Glosses): string | undefined {
  const words = glosses.get(value);
  if (words !== undefined) return literal(visible(words)) + (value.startsWith("<") ? "" : ` (\`${value}\`)`);
  const text = visible(withNames(value, glosses));
  if (text.includes("\n")) return undefined;
  if (text.trim() === text && PLAIN.test(text)) return text;
  if (text.length > LONGEST_INLINE || text.includes("`")) return undefined;
  return `\`${text !== "" && text.trim() === text ? text : `"${text}"`}\``;
}

function withNames(text: string, glosses: Glosses): string {
  return text.replace(MENTION, (token) => glosses.get(token) ?? token);
}
