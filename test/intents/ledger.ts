import type { ToolName } from "./rules.js";

// Only the tools and the people write here. Errand's state, audit and log have no say.

export interface Intent {
  tool: ToolName;
  requester: string;
  /** A ticket and a requester make one request. For an undo, the ticket is the refund's id. */
  args: { ticket: number; amount: number; order?: number };
}

/** `at` orders all entries. `clock` is the time of day, which the simulation moves on. */
export interface Stamp {
  at: number;
  clock: number;
}

export interface Request extends Intent, Stamp {
  thread: string;
}

/** One version of a card, as it stood on screen. */
export interface ReadCard extends Intent {
  /** Of its first button. */
  id: string;
  messageKey: string;
  shownAt: number;
  preview?: string;
  /** Empty if it names only its requester. */
  approvers: string[];
  quorum: number;
  labels: string[];
}

export interface Press extends Stamp {
  person: string;
  label: string;
  card: ReadCard;
  /** Typed into the form. No two edits type the same. */
  amount?: number;
}

export interface Run extends Intent, Stamp {
  callId: string;
  thread?: string;
  endedAt: number;
  tookEffect: boolean;
  /** The latest that this replica had fetched for this call. */
  preview?: { text: string; at: number };
}

export const PREVIEW_FAILED = "failed";

export class Ledger {
  readonly requests: Request[] = [];
  readonly presses: Press[] = [];
  readonly runs: Run[] = [];
  /** When someone read that the grant with this id was revoked. */
  readonly revocations = new Map<string, number>();
  /** The text of each card whenever all was at rest, with what it then offered. */
  readonly rests: { messageKey: string; text: string; card?: ReadCard }[][] = [];
  /** Cards that stayed as they were after everyone had pressed a button of theirs. */
  readonly unmoved: ReadCard[] = [];
  #entries = 0;

  stamp(): Stamp {
    return { at: ++this.#entries, clock: Date.now() };
  }

  /** What a card said in the end. */
  endingOf({ messageKey }: ReadCard) {
    return this.rests.at(-1)?.find((message) => message.messageKey === messageKey)?.text ?? "";
  }
}

export const requestKey = ({ tool, requester, args }: Intent) => `${tool} ${args.ticket} for ${requester}`;
export const intentKey = (intent: Intent) =>
  `${requestKey(intent)}: ${intent.args.amount} of order ${intent.args.order}`;
