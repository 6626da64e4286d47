/** A reason to abort with where it happens in every turn, since making a new one records a stack trace. */
export const NO_LONGER_NEEDED = new DOMException("This operation was aborted", "AbortError");

/** Waits that long, or until the signal aborts. Says whether the whole time passed. */
export function pause(ms: number, signal?: AbortSignal): Promise<boolean> {
  if (signal?.aborted) return Promise.resolve(false);
  // Not `timers/promises`, which builds an error with a stack trace at each abort.
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve(!signal?.aborted);
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
  });
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener("abort", () => resolve(), { once: true });
  });
}

/** Wakes one sleeper. A ring while nobody sleeps is kept for the next wait. */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(): Promise<void> {
    if (!this.#rung) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#rung = false;
  }
}

/** The work's result, or undefined if the time runs out or the signal aborts first. The work goes on. */
export async function within<Result>(
  ms: number,
  work: Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | undefined> {
  const done = new AbortController();
  const waited = pause(ms, signal ? AbortSignal.any([signal, done.signal]) : done.signal);
  return Promise.race([work, waited.then(() => undefined)]).finally(() => done.abort());
}
