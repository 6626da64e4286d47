import { ALL_SHARDS } from "../../ports/store.js";
import type { Member } from "../../ports/tools.js";
import { bullets, code, duration, literal } from "../../util/wording.js";
import { isAdmin, isAmong } from "../access/rules.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Asker, Turn } from "../turn/state.js";
import { grantJournal, type ListedGrant } from "./grants.js";
import type { Grant } from "./state.js";

const MOST_LISTED = 20;

type Needs = Pick<Job, "store" | "settings" | "post" | "conversationId">;

/** The lines that `approvals` adds. */
export async function listGrants(
  { requester, place }: Asker,
  job: Pick<Job, "store" | "settings">,
): Promise<string> {
  const grants = (await grantsOf(requester, job))
    .map(({ grant }) => grant)
    .sort((a, b) => a.expiresAt - b.expiresAt);
  const line = (grant: Grant): string => {
    const { address, by, expiresAt } = grant;
    const channel =
      address.platform === place.platform ? `in <#${address.channel}>` : `on ${address.platform}`;
    const givers = by.map(({ name }) => literal(name)).join(" and ");
    return `${describeGrant(grant)} ${grant.inDm ? "in a DM" : channel}, from ${givers}, for ${duration(expiresAt - Date.now())} more: ${code(`revoke ${grant.id}`)}`;
  };
  const lines = [
    ...grants.slice(0, MOST_LISTED).map(line),
    ...(grants.length > MOST_LISTED ? ["and more"] : []),
  ];
  return lines.length > 0 ? `**Allowed without a card**\n${bullets(lines)}` : "";
}

/** With no id, those of this conversation. */
export async function revoke(grantId: string | undefined, turn: Turn, job: Needs): Promise<CommandReply> {
  const found = (await grantsOf(turn.requester, job)).filter(({ grant, conversationId }) =>
    grantId ? grant.id === grantId : conversationId === job.conversationId,
  );
  if (found.length === 0) {
    return {
      markdown: `There is no ${grantId ? "such grant" : "grant here"} that you can revoke. \`approvals\` lists those that you can.`,
    };
  }
  // No write starts while an event is unread, so it holds from the moment that it is stored.
  for (const { conversationId, grant } of found) {
    await job.post(conversationId, `revoke:${turn.id}:${grant.id}`, {
      type: "grant_revoked",
      grantId: grant.id,
    });
  }
  return {
    markdown: `Revoked. ${found.map(({ grant }) => describeGrant(grant)).join(" and ")} needs approval again.`,
  };
}

const describeGrant = ({ tool, requester }: Grant): string => `${code(tool)} for ${literal(requester.name)}`;

/** Those that this person holds, gave or could have given. An admin has a say in all. */
async function grantsOf(
  person: Member,
  { store, settings }: Pick<Job, "store" | "settings">,
): Promise<ListedGrant[]> {
  const journals = await Promise.all(ALL_SHARDS.map((shard) => store.readJournal(grantJournal(shard))));
  return (journals.flat() as ListedGrant[]).filter(
    ({ grant: { requester, by, policy } }) =>
      [requester, ...by].some(({ id }) => id === person.id) ||
      isAmong(person, policy.approvers) ||
      isAdmin(settings, person),
  );
}
