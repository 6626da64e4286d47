/** A share of 3 may hold three times the slots that it leaves free: three quarters, when alone. */
const SHARES = { owner: 1, server: 3 };

export interface Claim {
  /** Whose task it is. Those with none run when nobody else waits. */
  owner?: string;
  /** What the task waits on, if that is not the same for all. */
  server?: string;
}

interface Waiter extends Claim {
  start(): void;
}

/**
 * Slots that owners get in turn. No owner or server can take them all, so one that hangs leaves room
 * for the rest, and a second that hangs leaves some of that.
 */
export class FairQueue {
  /** By owner, with the one whose turn it is first. */
  readonly #waiting = new Map<string | undefined, Set<Waiter>>();
  readonly #held = { owner: new Map<string, number>(), server: new Map<string, number>() };
  #free: number;

  constructor(slots: number) {
    this.#free = slots;
  }

  get isFull(): boolean {
    return this.#free === 0;
  }

  /** The signal ends the wait for a slot. It means nothing to a task that has begun. */
  async run<Result>(task: () => Promise<Result>, claim: Claim, signal: AbortSignal): Promise<Result> {
    signal.throwIfAborted();
    if (this.#admits(claim)) this.#hold(claim, 1);
    else await this.#wait(claim, signal);
    try {
      return await task();
    } finally {
      this.#hold(claim, -1);
      this.#startNext();
    }
  }

  #wait(claim: Claim, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const line = this.#waiting.get(claim.owner) ?? new Set();
      const leave = (): void => {
        signal.removeEventListener("abort", leave);
        line.delete(waiter);
        this.#waiting.delete(claim.owner);
        // To the back, since it has just had its turn.
        if (line.size > 0) this.#waiting.set(claim.owner, line);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      const waiter: Waiter = { ...claim, start: leave };
      this.#waiting.set(claim.owner, line.add(waiter));
      signal.addEventListener("abort", leave);
    });
  }

  #startNext(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      this.#hold(next, 1);
      next.start();
    }
  }

  #next(): Waiter | undefined {
    if (this.isFull) return undefined;
    for (const [owner, line] of this.#waiting) {
      if (owner !== undefined) for (const waiter of line) if (this.#admits(waiter)) return waiter;
    }
    const [unowned] = this.#waiting.get(undefined) ?? [];
    return unowned;
  }

  #admits(claim: Claim): boolean {
    const isWithinShare = (kind: keyof Claim): boolean =>
      (this.#held[kind].get(claim[kind] ?? "") ?? 0) < SHARES[kind] * this.#free;
    return isWithinShare("owner") && isWithinShare("server");
  }

  #hold(claim: Claim, amount: number): void {
    this.#free -= amount;
    for (const kind of ["owner", "server"] as const) {
      const name = claim[kind];
      if (name === undefined) continue;
      const held = (this.#held[kind].get(name) ?? 0) + amount;
      if (held > 0) this.#held[kind].set(name, held);
      else this.#held[kind].delete(name);
    }
  }
}
