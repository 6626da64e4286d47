import type { Policy, Settings } from "../../ports/settings.js";
import { clip } from "../../util/text.js";
import { clockTime, code, duration, literal, mention, plural } from "../../util/wording.js";
import { isForeign } from "../access/rules.js";
import type { CallOutcome } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import type { World } from "../runtime/change.js";
import { visible } from "./arguments.js";
import type { CardView } from "./open-cards.js";
import { isMet, isRequestersAlone, votesFor } from "./policy.js";

const MOST_NAMED = 8;
const REASON_LENGTH = 300;

/** Who must sign, and why. */
export function approvalFooter({ settings }: World, card: CardView, policies: Policy[]): string {
  const { turn, call, interaction } = card;
  const describe = (policy: Policy): string => describePolicy(settings, card, policy);
  const why =
    interaction.kind === "approval" && call.reasons
      ? `Why: ${literal(clip(call.reasons.join("; "), 2 * REASON_LENGTH))}. `
      : "";
  const ending = `${why}Expires after ${duration(interaction.expiresAt - interaction.openedAt)}.`;
  if (policies.length === 1) return `${policies.map(describe)} ${ending}`;
  const each = policies.map(
    (policy) =>
      `${isMet(policy, turn.requester.id, interaction.votes) ? "Met" : "Still open"}: ${describe(policy)}`,
  );
  return ["The policy has changed, so each version must be met.", ...each, ending].join("\n");
}

/** The last line of a card whose approvers allowed more. */
export function grantLine({ settings }: World, { grant, approvers }: Call): string {
  if (!grant || approvers.length === 0) return "";
  const until = clockTime(grant.expiresAt, settings.timeZone);
  return `\nFurther calls like it in that thread were allowed until ${until}, or until ${code(`revoke ${grant.id}`)}.`;
}

/** How an approved call ended. */
export function outcomeRemark(outcome: CallOutcome, text: string, noUndo?: string): string {
  if (outcome === "ok")
    return noUndo ? `Done. It cannot be undone from here: ${literal(clip(noUndo, REASON_LENGTH))}.` : "Done.";
  if (outcome === "failed") return `It failed: ${literal(visible(clip(text, REASON_LENGTH)))}`;
  if (outcome === "rate_limited") return "Not run: the tool is at its rate limit.";
  return outcome === "skipped" ? "Not run: a new message came first." : "";
}

function describePolicy(settings: Settings, { turn, interaction }: CardView, policy: Policy): string {
  const { requester } = turn;
  const votes = votesFor(policy, requester.id, interaction.votes);
  if (isRequestersAlone([policy], requester.id)) {
    return `${votes.length > 0 ? "Confirmed by" : "Waiting for"} ${mention(requester)}.`;
  }
  const { approvers, allowSelf, editors = [], quorum } = policy;
  const barred = allowSelf ? [] : [requester.id, ...editors];
  const signers = approvers.filter(
    (id) => !barred.includes(id) && isOn(settings, interaction.address.platform, id),
  );
  const from = approvers.length === 0 ? "anyone here" : listed(signers) || "its approvers";
  const except = allowSelf ? "" : `, not the requester${editors.length > 0 ? " or whoever edited it" : ""}`;
  const tally =
    votes.length > 0 ? ` ${votes.length} of ${quorum} so far: ${votes.map(mention).join(", ")}.` : "";
  const needs = interaction.kind === "unknown" ? "Running it again needs" : "Needs";
  return `${needs} ${plural(quorum, "approval")} from ${from}${except}.${tally}`;
}

function listed(ids: string[]): string {
  const names = ids.slice(0, MOST_NAMED).map((id) => mention({ id }));
  return [...names, ...(ids.length > MOST_NAMED ? [plural(ids.length - MOST_NAMED, "other")] : [])].join(
    ", ",
  );
}

/** One policy may name people on several platforms, and a card can be signed only on its own. */
function isOn(settings: Settings, platform: string, id: string): boolean {
  const { user, group } = settings.platforms.get(platform)?.ids ?? {};
  return user ? user.test(id) || !!group?.test(id) : !isForeign(settings, id, platform);
}
