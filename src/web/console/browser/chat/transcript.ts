import { personName } from "../format.js";
import type { Entry, EntryOf, Preview } from "../wire.js";

export type Shown = EntryOf<
  "request" | "message" | "question" | "approval" | "tool_call" | "plan" | "file" | "failed"
>;

/** These tools show as a card or a checklist instead. */
const SELF_EVIDENT_TOOLS = ["ask_user", "plan"];

/** What a conversation's entries add up to, for one person. */
export class Transcript {
  /** In order of first appearance: a later version takes the place of an earlier one. */
  readonly items = new Map<string, Shown>();
  /** Unfinished answers, by turn. */
  readonly previews = new Map<string, Preview>();
  busy = false;
  lastId: string | undefined;

  constructor(private readonly person: string) {}

  add(entry: Entry | Preview): void {
    if (entry.type === "preview") {
      if (!this.items.has(`message:${entry.key}`)) this.previews.set(entry.turn, entry);
      return;
    }
    this.lastId = entry.id;
    if ("turn" in entry && entry.turn) this.previews.delete(entry.turn);
    if (entry.type === "request") {
      this.busy = true;
      // The offer to try again lasts until someone moves on.
      for (const [key, { type }] of this.items) if (type === "failed") this.items.delete(key);
    }
    if (entry.type === "cleared") {
      for (const [key, item] of this.items) if (!("open" in item && item.open)) this.items.delete(key);
    }
    if (entry.type === "idle") {
      this.busy = false;
      this.previews.clear();
    }
    // It may have been about to run, and is back on a card.
    if (entry.type === "tool_call" && entry.state === "waiting") this.items.delete(keyOf(entry));
    if (entry.type === "completed" || entry.type === "failed") {
      // A checklist that never ends has moved on in private.
      const plan = this.items.get(`plan:${entry.turn}`);
      if (plan?.type === "plan" && !plan.markdown) this.items.delete(keyOf(plan));
    }
    const isForOthers = entry.onlyFor !== undefined && personName(entry.onlyFor) !== this.person;
    if (isShown(entry) && !isForOthers) this.items.set(keyOf(entry), entry);
  }

  /** Open cards outlast the entries that brought them. */
  addWaiting(cards: Shown[]): void {
    for (const card of cards) this.items.set(keyOf(card), card);
  }

  /** The message that began this turn. */
  requestOf(turn: string): EntryOf<"request"> | undefined {
    const found = this.items.get(`request:${turn}`);
    return found?.type === "request" ? found : undefined;
  }
}

export function keyOf(entry: Shown): string {
  switch (entry.type) {
    case "request":
      return `request:${entry.request}`;
    case "question":
    case "approval":
      return `card:${entry.interaction}`;
    case "tool_call":
      return `call:${entry.call}`;
    case "failed":
    case "plan":
      return `${entry.type}:${entry.turn}`;
    default:
      return `${entry.type}:${entry.key}`;
  }
}

function isShown(entry: Entry): entry is Shown {
  switch (entry.type) {
    case "request":
      return entry.kind === "message";
    case "tool_call":
      return entry.state !== "waiting" && !SELF_EVIDENT_TOOLS.includes(entry.tool);
    case "failed":
      // A notice has told of the failure; this adds the offer to try again.
      return entry.retryable;
    default:
      return ["message", "question", "approval", "plan", "file"].includes(entry.type);
  }
}
