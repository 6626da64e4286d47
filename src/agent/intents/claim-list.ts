import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import type { Store } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import { MINUTE_MS } from "../../util/time.js";
import { loadConversation } from "../runtime/format.js";
import { recordCommit } from "../runtime/records.js";
import type { Claim } from "./state.js";

/** Beyond this, two claims of calls that have run are kept as one. */
const MOST_CLAIMS = 500;
const MOST_TRIES = 200;

export type ClaimStore = Pick<Store, "load" | "commit">;

/** So that a key's writers collide only across replicas. */
const linesByStore = new WeakMap<ClaimStore, Map<string, PQueue>>();

/**
 * Changes the claims under a key, atomically across replicas, and gives them as they then stand, oldest
 * first. It needs only a store's conditional commit. `change` may be called several times.
 */
export async function changeClaims(
  store: ClaimStore,
  key: string,
  change: (claims: Claim[]) => Claim[] | Promise<Claim[]>,
): Promise<Claim[]> {
  const lines = linesByStore.get(store) ?? new Map<string, PQueue>();
  linesByStore.set(store, lines);
  const line = lines.get(key) ?? new PQueue({ concurrency: 1 }).on("idle", () => lines.delete(key));
  lines.set(key, line);
  return line.add(async () => {
    for (let tries = 1; tries <= MOST_TRIES; tries++) {
      const { revision, conversation } = await loadConversation(store, key);
      const before = (conversation.claims ?? []).filter(({ expiresAt }) => expiresAt > Date.now());
      const after = await compacted(await change(before));
      if (isDeepStrictEqual(before, after)) return after;
      if (
        (await store.commit(recordCommit(key, revision, { claims: after }, keepMsOf(after)))) === "committed"
      )
        return after;
      await pause(Math.random() * Math.min(2 * tries, 50));
    }
    throw new Error("The claims kept changing.");
  });
}

export async function sumOf(claims: Claim[]): Promise<string> {
  const { Decimal } = await import("decimal.js");
  const Exact = Decimal.clone({ precision: 60 });
  return claims.reduce((sum, { amount = 0 }) => sum.plus(amount), new Exact(0)).toString();
}

/** The merged claim lasts as long as the later one, so a total can come out too high but never too low. */
async function compacted(claims: Claim[]): Promise<Claim[]> {
  if (claims.length <= MOST_CLAIMS) return claims;
  const ran = claims.filter(({ hasRun }) => hasRun).sort((a, b) => a.at - b.at);
  // The newest may still be given back. Of the rest, the pair that spans the least time loses the least.
  const pairs = ran
    .slice(1, -MOST_CLAIMS / 2)
    .map((later, index) => ({ earlier: ran[index] ?? later, later }));
  const spanOf = ({ earlier, later }: (typeof pairs)[number]): number =>
    later.at - (earlier.since ?? earlier.at);
  const [pair] = pairs.sort((a, b) => spanOf(a) - spanOf(b));
  if (!pair) return claims;
  const { earlier, later } = pair;
  const merged = {
    ...later,
    id: "merged",
    serial: Math.max(earlier.serial, later.serial),
    since: earlier.since ?? earlier.at,
    amount: await sumOf([earlier, later]),
  };
  return [merged, ...claims.filter((claim) => claim !== earlier && claim !== later)];
}

function keepMsOf(claims: Claim[]): number {
  return claims.reduce((longest, { expiresAt }) => Math.max(longest, expiresAt - Date.now()), MINUTE_MS);
}
