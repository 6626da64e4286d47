import { personName } from "../format.js";
import type { Entry, EntryOf, Preview } from "../wire.js";
import { Retries, type Retry } from "./retry.js";

type Item = EntryOf<"request" | "message" | "question" | "approval" | "tool_call" | "plan" | "file">;
export type Shown = (Item & { isQueued?: boolean }) | Retry;

/** These tools show as a card or a checklist instead. */
const SELF_EVIDENT_TOOLS = ["ask_user", "plan"];

/** What a conversation's entries add up to, for one person. */
export class Transcript {
  /** In order of first appearance: a later version takes the place of an earlier one. */
  private readonly items = new Map<string, Item>();
  private readonly retries = new Retries();
  /** Those that have yet to end, in the order in which they were made. */
  private readonly calls = new Map<string, EntryOf<"tool_call">>();
  /** Unfinished answers, by turn. */
  readonly previews = new Map<string, Preview>();
  /** How far each running turn is. Once it rests, its calls tell the same. */
  readonly progress = new Map<string, string>();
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
    this.retries.add(entry);
    if (entry.type === "request") this.busy = true;
    if (entry.type === "progress") this.progress.set(entry.turn, entry.markdown);
    if (entry.type === "cleared") {
      for (const [key, item] of this.items) if (!isOpen(item)) this.items.delete(key);
    }
    if (entry.type === "idle") {
      this.busy = false;
      this.previews.clear();
      this.progress.clear();
    }
    if (entry.type === "tool_call") {
      if (entry.state === "done") this.calls.delete(entry.call);
      else this.calls.set(entry.call, entry);
      // It may have been about to run, and is back on a card.
      if (entry.state === "waiting") this.items.delete(keyOf(entry));
    }
    if (entry.type === "waiting") this.progress.delete(entry.turn);
    if (entry.type === "completed" || entry.type === "failed") {
      this.progress.delete(entry.turn);
      // A checklist that never ends has moved on in private.
      const plan = this.items.get(`plan:${entry.turn}`);
      if (plan?.type === "plan" && !plan.markdown) this.items.delete(keyOf(plan));
    }
    const isForOthers = entry.onlyFor !== undefined && personName(entry.onlyFor) !== this.person;
    if (isShown(entry) && !isForOthers) this.items.set(keyOf(entry), entry);
  }

  /** Open cards outlast the entries that brought them, and the entry that closed one may be gone too. */
  setWaiting(cards: Entry[]): void {
    const waiting = new Map(cards.filter(isShown).map((card) => [keyOf(card), card]));
    for (const [key, item] of this.items) if (isOpen(item) && !waiting.has(key)) this.items.delete(key);
    for (const [key, card] of waiting) this.items.set(key, card);
  }

  hasCardAfter(interaction: string): boolean {
    const later = [...this.items.values()].slice([...this.items.keys()].indexOf(`card:${interaction}`) + 1);
    return later.some(isOpen);
  }

  shown(): Shown[] {
    const items = [...this.items.values()].map((item) =>
      item.type === "tool_call" ? { ...item, isQueued: this.isQueued(item) } : item,
    );
    return [...items, ...this.retries.offers()];
  }

  /** A read runs while it is `ready`, unless it follows a write. A write runs only once it has `started`. */
  private isQueued({ call, turn, state }: EntryOf<"tool_call">): boolean {
    if (state !== "ready") return false;
    const open = [...this.calls.values()].filter((other) => other.turn === turn);
    return open
      .slice(0, open.findIndex((other) => other.call === call) + 1)
      .some(({ effect }) => effect === "write");
  }
}

const isOpen = (item: Item): boolean => "open" in item && item.open;

export function keyOf(entry: Shown): string {
  switch (entry.type) {
    case "request":
      return `request:${entry.request}`;
    case "question":
    case "approval":
      return `card:${entry.interaction}`;
    case "tool_call":
      return `call:${entry.call}`;
    case "plan":
      return `plan:${entry.turn}`;
    case "retry":
      return `retry:${entry.person}`;
    default:
      return `${entry.type}:${entry.key}`;
  }
}

function isShown(entry: Entry): entry is Item {
  switch (entry.type) {
    case "request":
      return entry.kind === "message";
    case "tool_call":
      return entry.state !== "waiting" && !SELF_EVIDENT_TOOLS.includes(entry.tool);
    default:
      return ["message", "question", "approval", "plan", "file"].includes(entry.type);
  }
}
