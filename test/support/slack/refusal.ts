/** An `ok: false` answer. With a `violation`, the request itself was at fault. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    readonly violation?: string,
    /** The scope that is missing. */
    readonly needed?: string,
  ) {
    super(code);
  }
}

export function demand(condition: unknown, code: string, violation: string): asserts condition {
  if (!condition) throw new Refusal(code, violation);
}
