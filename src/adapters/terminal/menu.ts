import type { Card, Control } from "../../ports/content.js";

export interface Suggestion {
  title: string;
  /** Sent as a message when its number is typed. */
  command?: string;
}

export function controlsOf(card: Card): Control[] {
  return [...card.choices, ...card.controls];
}

/** What each number means: first the suggestions, then the controls of the cards that wait. */
export class Menu {
  readonly #entries = new Map<string, { number: number; control: Control; isChoice: boolean }>();

  constructor(private readonly suggestions: Suggestion[]) {}

  /** A control keeps its number for as long as its card waits. */
  add(card: Card): { number: number; control: Control }[] {
    const entries = [...this.#entries.values()];
    const labels = new Set([...this.#choiceLabels(), ...card.choices.map((choice) => choice.label)]);
    let last = Math.max(this.suggestions.length, ...entries.map((entry) => entry.number));
    return controlsOf(card).map((control) => {
      const known = this.#entries.get(control.id);
      if (known) return known;
      // Typing a choice's label gives that answer, so no other control can have it as its number.
      do last++;
      while (labels.has(String(last)) && control.label !== String(last));
      const entry = { number: last, control, isChoice: card.choices.includes(control) };
      this.#entries.set(control.id, entry);
      return entry;
    });
  }

  lists(control: Control): boolean {
    return this.#entries.has(control.id);
  }

  /** Drops the controls that no longer wait. A card that is added during the look-up stays. */
  async prune(lookUpWaiting: () => Promise<Card[]>): Promise<void> {
    const listed = [...this.#entries.keys()];
    if (listed.length === 0) return;
    const live = new Set((await lookUpWaiting()).flatMap(controlsOf).map((control) => control.id));
    for (const id of listed) if (!live.has(id)) this.#entries.delete(id);
  }

  /** The control that this line presses, or else the message that it sends. */
  resolve(line: string): Control | string {
    if (!/^[1-9]\d*$/.test(line) || this.#choiceLabels().includes(line)) return line;
    const number = Number(line);
    const pressed = [...this.#entries.values()].find((entry) => entry.number === number);
    return pressed?.control ?? this.suggestions[number - 1]?.command ?? line;
  }

  #choiceLabels(): string[] {
    return [...this.#entries.values()].filter((entry) => entry.isChoice).map((entry) => entry.control.label);
  }
}
