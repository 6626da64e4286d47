import type { Address, Person } from "../../ports/events.js";
import type { Policy } from "../../ports/settings.js";
import type { Member } from "../../ports/tools.js";

/** Lets one requester's calls to one tool, in one thread, run without a card for a while. */
export interface Grant {
  id: string;
  tool: string;
  requester: Pick<Person, "id" | "name">;
  address: Address;
  inDm: boolean;
  /** It covers only the calls that the rule with this digest decides. */
  rule: string;
  policy: Policy;
  by: Member[];
  expiresAt: number;
}

export interface GrantRevoked {
  type: "grant_revoked";
  grantId: string;
}
