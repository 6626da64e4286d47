import type { AccountOwner } from "../../../ports/accounts.js";
import type { Shelf } from "../../../ports/store.js";
import type { Authorisation } from "../authorise.js";
import { exclusively } from "../lock.js";

/** The oldest give way. */
const MOST_LINKS = 10;
const MOST_WAITS = 100;

export interface Link extends Authorisation {
  /** A digest of its `state`. */
  id: string;
  /** From `audienceOf`. */
  audience: string;
  expiresAt: number;
  /** It begins on the landing page, and so cannot end with a pasted address. */
  hasLanding: boolean;
  /** A digest of the cookie of the browser that went on from there. */
  browser?: string;
}

/** One person's unfinished sign-in to one server. */
export interface Pending {
  owner?: AccountOwner;
  links: Link[];
  /** A card outlasts its link, and any link can end its wait. */
  waits: { conversationId: string; expiresAt: number }[];
}

export async function readPending(shelf: Shelf, name: string): Promise<Pending> {
  return withoutLapsed((await shelf.get(name)) as Pending | undefined);
}

/** `edit` changes it in place. Once nothing is left of it, it is removed. */
export function updatePending<Result>(
  shelf: Shelf,
  name: string,
  edit: (pending: Pending) => Result,
): Promise<Result> {
  return exclusively(shelf, name, async () => {
    const stored = (await shelf.get(name)) as Pending | undefined;
    const before = JSON.stringify(stored);
    const pending = withoutLapsed(stored);
    const result = edit(pending);
    const kept = withoutLapsed(pending);
    if (kept.links.length + kept.waits.length === 0) await shelf.remove(name);
    else if (JSON.stringify(kept) !== before) await shelf.put(name, kept);
    return result;
  });
}

function withoutLapsed({ owner, links, waits }: Pending = { links: [], waits: [] }): Pending {
  const isLive = ({ expiresAt }: { expiresAt: number }): boolean => expiresAt > Date.now();
  return {
    owner,
    links: links.filter(isLive).slice(-MOST_LINKS),
    waits: waits.filter(isLive).slice(-MOST_WAITS),
  };
}
