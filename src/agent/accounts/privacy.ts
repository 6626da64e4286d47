import type { AccountOwner } from "../../ports/accounts.js";
import type { Address, Place } from "../../ports/events.js";
import type { Settings } from "../../ports/settings.js";
import { code, mention } from "../../util/wording.js";
import { channelSettings } from "../access/channels.js";
import { policyOf, routeOf } from "../approvals/call-policy.js";
import type { CardView, Requested } from "../approvals/open-cards.js";
import { isRequestersAlone } from "../approvals/policy.js";
import { newKey, revise, tell } from "../delivery/outbox.js";
import type { Change, World } from "../runtime/change.js";
import type { AccountUsed } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import { closeTimeline } from "../timeline/transitions.js";
import type { Turn } from "../turn/state.js";

// In a channel, a turn that uses its requester's own account moves to where only they can read it.

const NO_PRIVATE_WAY =
  "Not run: it uses their own account, and there is no way to answer them privately here. They can ask in a DM.";

export function ownerOf({
  requester: { id, name },
  address,
}: Pick<Turn, "requester" | "address">): AccountOwner {
  return { id, name, platform: address.platform };
}

const isInDm = ({ place, undoes }: CardView["turn"]): boolean => place.direct && !undoes?.routed;
const isOptedOut = (settings: Settings, place: Place): boolean =>
  channelSettings(settings, place).privateAnswers === false;

/** Whether a call's card is read only by those who may see its requester's account. */
export function mayShowAccount(world: Pick<World, "settings" | "tools">, requested: Requested): boolean {
  const { turn } = requested;
  if (routeOf(world, requested)) return false;
  return (
    isInDm(turn) ||
    isOptedOut(world.settings, turn.place) ||
    isRequestersAlone([policyOf(world, requested)], turn.requester.id)
  );
}

/** Commits the move before anything is read from the account. Says why not, if that cannot be done. */
export async function useAccount(
  turn: Turn,
  server: string,
  job: Pick<Job, "adapters" | "report" | "current" | "log">,
): Promise<string | undefined> {
  if (job.current().turns.find(({ id }) => id === turn.id)?.account) return undefined;
  const { requester, place, address } = turn;
  const adapter = job.adapters.get(address.platform);
  const lookUp = async (): Promise<Address | undefined> =>
    adapter?.privateAddress?.(requester, place) ??
    adapter?.workspace?.destination(requester, place, mention(requester));
  const privateAddress = isInDm(turn)
    ? address
    : await lookUp().catch((error: unknown) => void job.log.warn({ err: error }, "no private address"));
  if (!privateAddress) return NO_PRIVATE_WAY;
  await job.report({ type: "account_used", turnId: turn.id, server, privateAddress });
  return undefined;
}

export function goPrivate(change: Change, turn: Turn, { server, privateAddress }: AccountUsed): void {
  change.conversation.isSealed = true;
  if (turn.account) return;
  turn.account = { privateAddress };
  if (isInDm(turn) || isOptedOut(change.settings, turn.place)) return;
  tell(
    change,
    turn,
    `${mention(turn.requester)}, this uses your own ${code(server)} account, so I'll answer you privately.`,
  );
  turn.account.publicAddress = turn.address;
  turn.address = privateAddress;
  for (const call of turn.calls) call.isPrivate = true;
  closeTimeline(change, turn);
  if (!turn.plan) return;
  // The model may yet reword its steps.
  revise(change, turn.plan.key, undefined);
  turn.plan.key = newKey(turn);
}
