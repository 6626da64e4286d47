import type { Address } from "../../ports/events.js";

/** What this adapter keeps in `Address.hints`. */
export type Hints = {
  /** The thread is yet to be made, under this name, from the message whose id it takes. */
  threadName?: string;
  /** Set where no answer is better than one outside that thread. */
  threadOnly?: string;
  /** Answers are replies to this message. */
  replyTo?: string;
  /** These three let `whisper` follow up on a click. The token is a secret. */
  application?: string;
  token?: string;
  receivedAt?: string;
};

export const hintsOf = (address: Address): Hints => address.hints ?? {};

export function withHints(address: Address, hints: Hints): Address {
  return { ...address, hints: { ...address.hints, ...hints } };
}
