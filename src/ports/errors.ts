/** Something the operator must put right. The message names the cause and the fix, and no secret. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A request that cannot be met, and of which nothing was done. The message is for the requester. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";
}

/** A refusal whose message quotes outside text, which `outside` names. */
export class QuotingError extends RefusedError {
  constructor(
    message: string,
    readonly outside: string[],
  ) {
    super(message);
  }
}
