import type { MessageEvent, Person, Remark } from "../../ports/events.js";
import { day } from "../../util/wording.js";
import type { Fact } from "./entries.js";
import { clipToTokens, estimateTokens, newestThatFit } from "./tokens.js";
import { filesOf } from "./working-set.js";

const TAGS = ["message", "overheard", "memory", "summary", "note", "attachment", "result", "guide"] as const;
const OUR_TAGS = new RegExp(`<(?=\\s{0,9}/?\\s{0,9}(?:${TAGS.join("|")})\\b)`, "gi");
const FORGED_MESSAGE = /<(?=\s{0,9}message\s[^<>]{0,200}\bfrom\s{0,9}=)/gi;

/** Wraps untrusted text for the model. The text cannot close the tag or open another like it. */
export function quote(
  tag: (typeof TAGS)[number],
  text: string,
  attributes: Record<string, string> = {},
): string {
  const listed = Object.entries(attributes).map(
    ([name, value]) => ` ${name}=${JSON.stringify(defuse(value))}`,
  );
  return `<${tag}${listed.join("")}>\n${defuse(text)}\n</${tag}>`;
}

const defuse = (text: string): string => text.replace(OUR_TAGS, "&lt;");

/** For a tool's result, which is otherwise left as it is, since the model may have to write it back. */
export const withoutForgedMessages = (text: string): string => text.replace(FORGED_MESSAGE, "&lt;");

export const nameAndId = ({ name, id }: Pick<Person, "id" | "name">): string => `${name} <@${id}>`;

/** What a turn did, for when its words are not kept. */
export function actionsNote({ requester, actions }: { requester: Person; actions: string[] }): string {
  return quote("note", `For ${nameAndId(requester)}: ${actions.join(", ")}.`);
}

export function quoteMessage(message: MessageEvent, defaultTimeZone: string): string {
  return quote("message", message.text, {
    from: nameAndId(message.person),
    time: localTime(message.at, message.person.timeZone, defaultTimeZone),
    ...(message.mentions.length > 0 && { mentions: message.mentions.map(nameAndId).join(", ") }),
  });
}

const ASIDES_NOTE = quote(
  "note",
  "They have since sent what follows. It is answered separately, so neither carry it out nor reply to it. Heed it only if it changes this request.",
);

export function quoteAsides(quoted: string[]): string {
  return [ASIDES_NOTE, ...quoted].join("\n");
}

export function quoteRemark(remark: Remark, tokens: number, attributes: Record<string, string> = {}): string {
  const files = filesOf(remark).map(({ id }) => id);
  return quote("overheard", clipToTokens(remark.text, tokens), {
    from: nameAndId(remark.author),
    ...(files.length > 0 && { attachments: files.join(", ") }),
    ...attributes,
  });
}

/** Keeps the first remark, which the thread is about, and as many of the latest as fit. */
export function quoteRemarks([first, ...rest]: Remark[], tokens: number): string | undefined {
  if (!first) return undefined;
  const opening = quoteRemark(first, tokens / 2);
  const latest = newestThatFit(
    rest.map((remark) => quoteRemark(remark, tokens / 2)),
    tokens - estimateTokens(opening),
    estimateTokens,
  );
  const missing = rest.length - latest.length;
  const gap = missing > 0 ? [quote("note", `${missing} messages are left out here.`)] : [];
  return [opening, ...gap, ...latest].join("\n");
}

export function factLine(fact: Fact): string {
  return `${fact.id}, from ${nameAndId(fact.author)} on ${day(fact.savedAt)}: ${JSON.stringify(fact.text)}`;
}

// Making a format takes far longer than using one. There are only some 600 zones.
const formats = new Map<string, Intl.DateTimeFormat>();

export function localTime(at: number, timeZone: string | undefined, fallback: string): string {
  const zone = timeZone ?? fallback;
  try {
    const format =
      formats.get(zone) ??
      new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "short", timeZone: zone });
    formats.set(zone, format);
    return `${format.format(at)} (${zone})`;
  } catch {
    // The platform knows a zone that this Node does not.
    return timeZone ? localTime(at, undefined, fallback) : new Date(at).toISOString();
  }
}
