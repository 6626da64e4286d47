import type { ModelMessage } from "../../ports/model.js";
import type { JournalEntry, Store } from "../../ports/store.js";
import { messageTokens } from "./tokens.js";

/** An entry in a conversation's history, or among a channel's exchanges. */
export type Memory = JournalEntry & {
  conversationId: string;
  at: number;
  /** The saved facts that it quotes. Then it is never summarised, since a summary could not forget them. */
  factIds?: string[];
  /** A content filter refuses it. */
  refused?: boolean;
  /** The outside text that it holds, or was written after reading. */
  exposure?: string[];
  /** It is encrypted in the store. */
  isSealed?: boolean;
} & ({ kind: "turn"; messages: ModelMessage[] } | { kind: "note" | "summary"; text: string });

export interface Fact extends JournalEntry {
  text: string;
  author: { id: string; name: string };
  savedAt: number;
  /** Where it was said, so that forgetting it can remove those words too. */
  conversationId: string;
  /** A content filter refuses it, so only people see it. */
  refused?: boolean;
}

export type JournalReader = Pick<Store, "readJournal">;

export async function readMemories(store: JournalReader, journal: string): Promise<Memory[]> {
  return (await store.readJournal(journal)) as Memory[];
}

/** Left among the facts by `forget all`, since the histories of a channel's threads cannot be listed. */
export const CLEARED = "cleared";
export type ClearedMark = JournalEntry & { id: typeof CLEARED; at: number };

export interface Facts {
  facts: Fact[];
  /** False for what was refused, quotes a forgotten fact, or dates from before the memory was cleared. */
  isKept(memory: Pick<Memory, "at" | "factIds" | "refused">): boolean;
}

export async function readFacts(store: JournalReader, journal: string): Promise<Facts> {
  const entries = await store.readJournal(journal);
  const facts = entries.filter(({ id }) => id !== CLEARED) as Fact[];
  const { at: clearedAt = 0 } = (entries.find(({ id }) => id === CLEARED) ?? {}) as Partial<ClearedMark>;
  const ids = new Set(facts.map(({ id }) => id));
  return {
    facts,
    isKept: ({ at, factIds = [], refused }) =>
      !refused && at >= clearedAt && factIds.every((id) => ids.has(id)),
  };
}

export function tokensOf(memory: Memory): number {
  return memory.kind === "turn"
    ? messageTokens(memory.messages)
    : messageTokens([{ role: "user", text: memory.text }]);
}

export function textOf(memory: Memory): string {
  if (memory.kind !== "turn") return memory.text;
  return memory.messages.map(transcribe).join("\n");
}

export function transcribe(message: ModelMessage): string {
  if (message.role === "user") return message.text;
  if (message.role === "tool") return `Result: ${JSON.stringify(message.text)}`;
  const calls = message.calls.map((call) => `Errand called ${call.name} ${call.arguments}`);
  return [...(message.text ? [`Errand: ${JSON.stringify(message.text)}`] : []), ...calls].join("\n");
}
