import { type Change, type DomainEvent, isFromPlatform, type Turn, turnIdOf } from "../../agent/index.js";
import { readerAt } from "../places.js";
import type { Entry, EntryBody } from "./entries.js";

// Who is given which entries of a transcript.

/** For the entry that reports this event. */
export function audienceOf(event: DomainEvent, change: Change): Pick<EntryBody, "onlyFor" | "private"> {
  const onlyFor = readerOf(event, change);
  return onlyFor === undefined ? {} : { onlyFor, private: true };
}

function readerOf(event: DomainEvent, { events }: Change): string | undefined {
  switch (event.type) {
    case "input":
      return isFromPlatform(event.input) ? readerAt(event.input.address) : undefined;
    case "refused":
      return readerAt(event.event.address);
    case "outgoing": {
      const { to, key, onlyFor } = event.message;
      const listsAccounts = (each: DomainEvent): boolean =>
        each.type === "turn" && each.turn.id === turnIdOf(key) && isAboutAccounts(each.turn);
      return readerAt(to) ?? (onlyFor && events.some(listsAccounts) ? onlyFor : undefined);
    }
    case "card":
      // One in an approvers' channel is not for those who read this conversation.
      return readerAt(event.interaction.routed ? event.turn.address : event.interaction.address);
    case "turn":
      return isAboutAccounts(event.turn) ? event.turn.requester.id : readerAt(event.turn.address);
    case "call":
      return readerAt(event.turn.address);
    default:
      return undefined;
  }
}

const isAboutAccounts = ({ command }: Turn): boolean =>
  command?.name === "accounts" || command?.name === "disconnect";

export const isFor = (entry: Entry, personId: string | undefined): boolean =>
  !entry.private || entry.onlyFor === personId;

/** The transcript as this person may read it. Of another's private turn, they learn only how what they saw begin has ended. */
export function visibleTo(transcript: Entry[], personId: string | undefined): Entry[] {
  const calls = new Map<string, Extract<Entry, { type: "tool_call" }>>();
  const cards = new Set<string>();
  return transcript.flatMap((entry): Entry | Entry[] => {
    if (isFor(entry, personId)) {
      if (entry.type === "tool_call") calls.set(entry.call, entry);
      if (entry.type === "approval") cards.add(entry.interaction);
      return entry;
    }
    const { onlyFor: _person, private: _private, ...open } = entry;
    if (open.type === "completed") return { ...open, text: "" };
    if (open.type === "failed") return { ...open, message: "" };
    // An interaction's arguments never change, but a call's can.
    if (open.type === "approval") return cards.has(open.interaction) ? open : [];
    if (open.type !== "tool_call") return [];
    const seen = calls.get(open.call);
    return seen ? { ...open, arguments: seen.arguments } : [];
  });
}
