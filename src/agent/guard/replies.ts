import { isObject, type Json, type JsonObject } from "../../ports/json.js";
import type { ModelMessage } from "../../ports/model.js";
import { ASK_USER, PLAN } from "../../ports/tools.js";
import { withPendingResults } from "../memory/context.js";
import type { Recollection } from "../memory/recollection.js";
import type { Proposal } from "../runtime/inputs.js";
import type { Turn } from "../turn/state.js";
import { type IsKnown, linksIn, unlink, withoutNewLinks } from "./links.js";

/** The arguments of `ask_user` and `plan` that people read, and that no card shows verbatim. */
const PROSE_KEYS = ["question"];
const PLAIN_KEYS = ["options", "title", "purpose"];

/** The links that this turn's context holds. A summary's do not count, since a model wrote them. */
export function knownLinks(
  system: string,
  turn: Turn,
  { facts, exchanges, history, others }: Recollection,
): IsKnown {
  const messages = [...exchanges, ...history].flatMap((memory): ModelMessage[] => {
    if (memory.kind === "turn") return memory.messages;
    return memory.kind === "note" ? [{ role: "user", text: memory.text }] : [];
  });
  return linksIn(
    [system, ...facts.map(({ text }) => text)],
    [...messages, ...others.flatMap(withPendingResults), ...turn.messages],
  );
}

/** For text that is still growing. Its last word may yet become a link. */
export function guardDraft(text: string, isKnown: IsKnown): string {
  return withoutNewLinks(text.slice(0, Math.max(text.lastIndexOf(" "), text.lastIndexOf("\n"), 0)), isKnown);
}

export function guardProposal(proposal: Proposal, isKnown: IsKnown): Proposal {
  if (!("args" in proposal) || (proposal.tool !== ASK_USER && proposal.tool !== PLAN)) return proposal;
  const guarded = (value: Json, key: string): Json => {
    if (Array.isArray(value)) return value.map((item) => guarded(item, key));
    if (isObject(value)) {
      // A step's arguments are another tool's, and must run as they are.
      const isKept = (name: string): boolean => name === "args" && value.tool !== ASK_USER;
      return Object.fromEntries(
        Object.entries(value).map(([name, item]) => [name, isKept(name) ? item : guarded(item, name)]),
      );
    }
    if (typeof value !== "string") return value;
    if (PROSE_KEYS.includes(key)) return withoutNewLinks(value, isKnown);
    return PLAIN_KEYS.includes(key)
      ? value.replace(/\S+/g, (word) => (isKnown(word) ? word : unlink(word)))
      : value;
  };
  return { ...proposal, args: guarded(proposal.args, "") as JsonObject };
}

export function guardAnswer(text: string, isKnown: IsKnown): string {
  const guarded = withoutNewLinks(text, isKnown);
  const why =
    "_An address with `[:]` in it came from nothing that I have read, so check it before you use it._";
  return guarded.includes("[:]//") && !guarded.includes(why) ? `${guarded}\n\n${why}` : guarded;
}
