import { type Control, type Form, MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { Person } from "../../ports/events.js";
import { NEED_MESSAGE_LENGTH, type Need } from "../../ports/suspension.js";
import { clip, percentEncode } from "../../util/text.js";
import { code, duration, literal, mention } from "../../util/wording.js";
import { visible } from "../approvals/arguments.js";
import { unlink } from "../guard/links.js";
import type { Action } from "../ids.js";

const PASTE: Form = {
  title: "Finish signing in",
  label: "The address that the browser ended on",
  maxLength: MAX_FIELD_LENGTH,
};

export type Button = [action: Action, label: string, style?: Control["style"], form?: Form];

const isOwn = (need: Need): boolean => need.kind === "form" && need.isOwn === true;

/** The server's words are quoted, so that they cannot pass for Errand's. A closed card keeps no link. */
export function describeNeed(need: Need, isOpen: boolean): string {
  const server = code(need.server);
  const problem =
    isOpen &&
    need.problem &&
    `${need.kind === "sign_in" ? "" : "**That did not work:** "}${literal(clip(need.problem, 500))}`;
  const link = (url: string): string => new URL(url).href.replace(/[()<>]/g, percentEncode);
  if (need.kind === "sign_in") {
    const how = `[Sign in](${link(need.url)}). The link is yours alone, works once and lasts ${duration(need.linkMs)}.`;
    const then = need.takesAddress
      ? "The browser then ends on a page that does not load. Paste that page's address here."
      : "I'll carry on by myself afterwards.";
    return [`**Your request needs your own ${server} account.**`, problem, isOpen && `${how} ${then}`]
      .filter(Boolean)
      .join("\n");
  }
  const heading =
    need.kind === "url"
      ? `**The tool server ${server} asks you to open a page.**`
      : `**The tool server ${server} asks:**`;
  const lines = unlink(visible(clip(need.message, NEED_MESSAGE_LENGTH))).split("\n");
  if (isOwn(need)) return [lines.map(literal).join("\n"), problem].filter(Boolean).join("\n\n");
  const quoted = lines.map((line) => `> ${literal(line)}`).join("\n");
  const page = need.kind === "url" && isOpen && `<${link(need.url)}>`;
  return [heading, quoted, page, problem].filter(Boolean).join("\n\n");
}

export function needButtons(need: Need): Button[] {
  if (need.kind === "sign_in") {
    const paste: Button[] = need.takesAddress ? [["other", "Paste address…", "primary", PASTE]] : [];
    return [...paste, ["again", "New link"], ["deny", "Cancel"]];
  }
  if (need.kind === "url")
    return [
      ["approve", "I've done that", "primary"],
      ["deny", "Decline"],
    ];
  const { fields, server } = need;
  const form = {
    title: isOwn(need) ? "Your answer" : clip(`${server} asks`, 24),
    label: "Answers, as key=value",
    maxLength: MAX_FIELD_LENGTH,
    fields,
  };
  return [
    fields.length > 0 ? ["other", "Answer…", "primary", form] : ["approve", "Accept", "primary"],
    ["deny", "Decline"],
  ];
}

export function needFooter(need: Need, requester: Person): string {
  return `Waiting for ${mention(requester)}.${need.kind === "form" && !need.isOwn ? " The answer goes to that server: give it no password or key." : ""}`;
}
