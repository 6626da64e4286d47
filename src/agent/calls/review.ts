import type { Place } from "../../ports/events.js";
import type { Invocation } from "../../ports/tools.js";
import { clip, headOf } from "../../util/text.js";
import { plural } from "../../util/wording.js";
import { mayShowAccount, ownerOf, useAccount } from "../accounts/privacy.js";
import { routeOf } from "../approvals/call-policy.js";
import { glossesFor } from "../approvals/glosses.js";
import { digest } from "../ids.js";
import { takeClaims } from "../intents/claims.js";
import { LIMITS } from "../limits.js";
import { type Conversation, scopeOf } from "../runtime/conversation.js";
import type { Job } from "../runtime/services.js";
import { type Turn, threadOf } from "../turn/state.js";
import { gate } from "./gate.js";
import type { Call, Preview, Review } from "./state.js";

const MOST_CHANGED_LINES = 20;

/** Looks up what the gate needs, and then, if the gate will ask, what the card needs. */
export async function reviewCall(turn: Turn, call: Call, job: Job): Promise<void> {
  const { settings, tools, adapters } = job;
  await tools.whenListed(call.tool);
  const review: Review = await takeClaims(turn, call, job, false);
  const linkTo = async (place: Place): Promise<string | undefined> =>
    place.direct
      ? undefined
      : adapters
          .get(place.platform)
          ?.workspace?.linkTo?.(place)
          .catch(() => undefined);
  if (review.holder) review.holder.link = await linkTo(review.holder.place);
  const situation = { settings, tools, now: Date.now(), conversation: job.current() };
  const reviewed = { ...call, review };
  if (gate(situation, turn, reviewed).action === "ask") {
    [review.preview, review.glosses, review.link] = await Promise.all([
      tools.traits(call.tool)?.hasPreview ? previewOf(turn, reviewed, job, false) : undefined,
      glossesFor(call.args, turn.place, adapters.get(turn.place.platform)?.workspace),
      routeOf(situation, { turn, call: reviewed }) && linkTo(turn.place),
    ]);
    review.changes = changesBetween(call.review?.preview, review.preview);
    review.isForCard = true;
  }
  if (!job.signal.aborted)
    await job.report({ type: "call_reviewed", callId: call.id, round: call.round, review });
}

/** The last look before a call runs, from within its slot. Its claims count as run from here on. */
export async function reviewAgain(turn: Turn, call: Call, job: Job): Promise<Review> {
  const preview =
    call.effect === "write" && call.review?.preview ? await previewOf(turn, call, job, true) : undefined;
  return { preview, ...(await takeClaims(turn, call, job, true)) };
}

export function invocationOf(
  turn: Turn,
  { tool, args, fingerprint, id, answer, exposure }: Call,
  conversation: Conversation,
): Invocation {
  const owner = ownerOf(turn);
  return {
    tool,
    args,
    fingerprint,
    callId: id,
    address: threadOf(turn),
    owner,
    answer,
    exposure,
    ...scopeOf(turn, conversation),
  };
}

async function previewOf(turn: Turn, call: Call, job: Job, inSlot: boolean): Promise<Preview> {
  const { tools, settings, signal, current } = job;
  const { sends, account } = tools.traits(tools.traits(call.tool)?.previewTool ?? call.tool) ?? {};
  if (sends && settings.guard && call.exposure)
    return { text: "It would send these arguments out before anyone has approved them." };
  if (account && !mayShowAccount(job, { turn, call }))
    return { text: `It would show others what is in the requester's own ${account} account.` };
  const noAccount = account && (await useAccount(turn, account, job));
  if (noAccount) return { text: noAccount };
  const result = await tools.preview(invocationOf(turn, call, current()), { signal, inSlot });
  if ("problem" in result) return { text: clip(result.problem, 300) };
  const { text } = result;
  const hidden = text.length - LIMITS.previewCharacters;
  const shown =
    hidden > 0
      ? `${headOf(text, LIMITS.previewCharacters)}\n… and ${plural(hidden, "more character")}`
      : text;
  return { text: shown, digest: digest([text], 32) };
}

function changesBetween(before: Preview | undefined, after: Preview | undefined): string | undefined {
  if (!before?.digest || !after?.digest || before.digest === after.digest) return undefined;
  const [old, fresh] = [before.text.split("\n"), after.text.split("\n")];
  const only = (sign: string, lines: string[], others: string[]): string[] =>
    lines
      .filter((line) => !others.includes(line))
      .slice(0, MOST_CHANGED_LINES / 2)
      .map((line) => `${sign} ${line}`);
  const lines = [...only("-", old, fresh), ...only("+", fresh, old)];
  return lines.join("\n") || "The order or number of its lines, or a part that is not shown.";
}
