import { DEFAULT_POLICY } from "../../ports/settings.js";
import { DAY_MS } from "../../util/time.js";
import type { Call } from "../calls/state.js";
import { channelIdOf } from "../ids.js";
import { loadConversation } from "../runtime/format.js";
import type { Job } from "../runtime/services.js";
import { type Turn, threadOf } from "../turn/state.js";
import { type ClaimStore, changeClaims, sumOf } from "./claim-list.js";
import { alikeKey, repeatKey, subjectKey, totalsOf } from "./keys.js";
import type { Claim, Holder, Release, Repeat, Standing } from "./state.js";

type Claimant = Pick<Job, "store" | "tools" | "conversationId">;

/**
 * Takes or renews a call's claims, which is safe to repeat. With `isStarting` they count as run from
 * here on, so a crash can leave them too strict but never too loose.
 */
export async function takeClaims(
  turn: Turn,
  call: Call,
  job: Claimant,
  isStarting: boolean,
): Promise<Standing> {
  const { store, conversationId } = job;
  const traits = job.tools.traits(call.tool);
  const now = Date.now();
  const hasRun = isStarting || call.unknownAttempts.length > 0;
  const lifetimes = (traits?.approval ?? []).map(({ policy }) => (policy === "never" ? 0 : policy.expiresMs));
  const longestWaitMs = Math.max(DEFAULT_POLICY.expiresMs, ...lifetimes) + DAY_MS;
  const claimFor = (windowMs: number, amount?: number): Claim => ({
    id: call.id,
    turnId: turn.id,
    round: call.round,
    conversationId,
    channelId: channelIdOf(turn.place),
    requesterName: turn.requester.name,
    serial: now,
    hasRun,
    at: hasRun ? now : call.requestedAt,
    expiresAt: now + windowMs + (hasRun ? 0 : longestWaitMs),
    ...(amount !== undefined && { amount: String(amount) }),
  });

  const subject = subjectKey(call, traits);
  const holder = subject && (await claimSubject(subject, claimFor(2 * longestWaitMs), job));
  if (holder) return { holder, totals: {}, repeats: [] };

  const totals: Standing["totals"] = {};
  for (const [key, { amount, windowMs }] of totalsOf({ turn, call }, traits)) {
    const claims = await putClaim(store, key, claimFor(windowMs, amount));
    // One that waits behind this call has counted this call, so it is not counted in turn.
    const place = claims.findIndex(({ id }) => id === call.id);
    totals[key] = Number(await sumOf(claims.filter((claim, index) => claim.hasRun || index <= place)));
  }
  const identical = call.effect === "write" ? await putClaim(store, repeatKey(call), claimFor(DAY_MS)) : [];
  // The gate has told the signers of any that came earlier in the same request.
  const others = identical.filter(({ id, turnId }) => (isStarting ? turnId !== turn.id : id !== call.id));
  const repeats = [true, false].flatMap((ran) => newestOf(others.filter((claim) => claim.hasRun === ran)));
  const alike = call.effect === "write" ? alikeKey(call, traits) : undefined;
  if (alike && isStarting) await putClaim(store, alike, claimFor(DAY_MS));
  else if (alike && !repeats.some((repeat) => repeat.hasRun)) {
    const ran = (await changeClaims(store, alike, (same) => same)).filter(({ id }) => id !== call.id);
    repeats.push(...newestOf(ran).map((repeat) => ({ ...repeat, isAlike: true })));
  }
  return { totals, repeats };
}

function newestOf(claims: Claim[]): Repeat[] {
  return claims
    .toSorted((a, b) => b.serial - a.serial)
    .slice(0, 1)
    .map(({ serial, hasRun, at, channelId, requesterName }) => ({
      serial,
      hasRun,
      at,
      channelId,
      requesterName,
      isOneOfSeveral: claims.length > 1,
    }));
}

export async function giveBack(
  { callId, round, keys }: Release,
  job: Pick<Job, "store" | "report">,
): Promise<void> {
  await Promise.all(
    keys.map((key) =>
      changeClaims(job.store, key, (claims) =>
        claims.filter((claim) => claim.id !== callId || hasRunSince(claim, round)),
      ),
    ),
  );
  await job.report({ type: "claims_released", callId });
}

/** A claim that is renewed keeps its place. */
function putClaim(store: ClaimStore, key: string, claim: Claim): Promise<Claim[]> {
  return changeClaims(store, key, (claims) => {
    const place = claims.findIndex(({ id }) => id === claim.id);
    const held = claims[place];
    // Within a round, the review comes before the start.
    if (held && hasRunSince(held, claim.hasRun ? claim.round : claim.round - 1)) return claims;
    const serial = held?.serial ?? Math.max(claim.serial, ...claims.map((other) => other.serial + 1));
    return place === -1 ? [...claims, { ...claim, serial }] : claims.with(place, { ...claim, serial });
  });
}

/** No revision fences a claim, so a worker that wakes from a freeze could undo what its successor recorded. */
function hasRunSince(claim: Claim, round: number): boolean {
  return claim.hasRun && claim.round > round;
}

/** A subject is never given back: it is free once its claimant's conversation shows that the call has ended. */
async function claimSubject(key: string, claim: Claim, job: Claimant): Promise<Holder | undefined> {
  let holder: Holder | undefined;
  await changeClaims(job.store, key, async ([held]) => {
    holder = held && held.id !== claim.id ? await holderOf(key, held, job) : undefined;
    return [holder && held ? held : claim];
  });
  return holder;
}

async function holderOf(key: string, claim: Claim, { store, tools }: Claimant): Promise<Holder | undefined> {
  const { turns } = (await loadConversation(store, claim.conversationId)).conversation;
  const turn = turns.find(({ calls }) => calls.some(({ id }) => id === claim.id));
  const call = turn?.calls.find(({ id }) => id === claim.id);
  // An edit may have moved it to another subject.
  if (!turn || !call || call.state === "done" || subjectKey(call, tools.traits(call.tool)) !== key)
    return undefined;
  return {
    isRunning: call.state === "ready" || call.state === "started",
    requestedAt: call.requestedAt,
    requesterName: turn.requester.name,
    place: turn.place,
    address: call.interaction?.routed ? call.interaction.address : threadOf(turn),
  };
}
