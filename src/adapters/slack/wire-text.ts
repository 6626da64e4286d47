import type { Person } from "../../ports/events.js";

const TOKEN = /<([^<>|]+)(?:\|([^<>]*))?>/g;
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

export function escapeWireText(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Takes out mentions of this user, and the comma or colon after one that opens the message. */
export function withoutMention(wire: string, user: string): { text: string; mentioned: boolean } {
  const mention = `<@${user}(?:\\|[^<>]*)?>`;
  const rest = wire.replace(new RegExp(`^\\s*${mention}(?: ?[,:](?=\\s|$))?|${mention}[ \u00a0]?`, "g"), "");
  return { text: rest.trim(), mentioned: rest !== wire };
}

/**
 * Turns Slack's wire text back into what the person typed. What takes a look-up is left for later:
 * a person reads as `@id`, and a channel as `<#id>`.
 */
export function readWireText(wire: string): { text: string; mentions: Person[] } {
  const mentions = new Map<string, Person>();
  const mention = (id: string, name: string): string => {
    mentions.set(id, { id, name });
    return `@${name}`;
  };
  const text = wire.replace(TOKEN, (_token, target: string, label: string | undefined) => {
    if (target.startsWith("@")) return mention(target.slice(1), target.slice(1));
    if (target.startsWith("#")) return label ? `#${label}` : `<${target}>`;
    if (target.startsWith("!subteam^")) {
      const id = target.slice("!subteam^".length);
      return mention(id, label?.replace(/^@/, "") || id);
    }
    if (target.startsWith("!date^")) return label ?? "";
    return target.startsWith("!") ? `@${target.slice(1)}` : asTyped(target, label);
  });
  return {
    text: text.replace(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] ?? entity),
    mentions: [...mentions.values()],
  };
}

function asTyped(url: string, label: string | undefined): string {
  if (!label) return url;
  // Slack makes links of addresses, domains and phone numbers by itself.
  if (url === `mailto:${label}` || url === `http://${label}`) return label;
  if (url.startsWith("tel:") && !/\p{L}/u.test(label)) return label;
  // It also shows a pasted URL without its scheme, and shortens a long one.
  const [shown = ""] = label.split("…");
  const isPasted = label === url || url.replace(/^https?:\/\/(?:www\.)?/, "") === label;
  return isPasted || (shown !== label && url.includes(shown)) ? url : `[${label}](${url})`;
}
