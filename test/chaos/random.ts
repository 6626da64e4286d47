import { createHash } from "node:crypto";

/** A seeded stream of choices. Each name has its own, so that timing in one cannot shift another. */
export class Random {
  #drawn = 0;

  constructor(
    private readonly seed: number,
    private readonly name: string,
  ) {}

  /** From `least` up to but not including `bound`. */
  between(least: number, bound: number) {
    const digest = createHash("sha256")
      .update(`${this.seed}:${this.name}:${this.#drawn++}`)
      .digest();
    return least + Math.floor((digest.readUInt32BE() / 2 ** 32) * (bound - least));
  }

  percent(chance: number) {
    return this.between(0, 100) < chance;
  }

  pick<Item>(items: Item[]) {
    return items[this.between(0, items.length)];
  }
}
