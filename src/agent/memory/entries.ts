import type { ModelMessage } from "../ports/model.js";
import type { JournalEntry, Store } from "../ports/store.js";
import { messageTokens } from "./tokens.js";

/** An entry in a conversation's history, or among a channel's exchanges. */
export type Memory = JournalEntry & {
  conversationId: string;
  /** It quotes saved facts, so it is never summarised: a summary could not forget them. */
  quotesFacts?: boolean;
} & ({ kind: "turn"; messages: ModelMessage[] } | { kind: "note" | "summary"; text: string });

export interface Fact extends JournalEntry {
  text: string;
  author: { id: string; name: string };
  savedAt: number;
  /** Where it was said, so that forgetting it can remove those words too. */
  conversationId: string;
  turnId: string;
}

export type JournalReader = Pick<Store, "readJournal">;

export async function readMemories(store: JournalReader, journal: string): Promise<Memory[]> {
  return (await store.readJournal(journal)) as Memory[];
}

export async function readFacts(store: JournalReader, journal: string): Promise<Fact[]> {
  return (await store.readJournal(journal)) as Fact[];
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
