import { isPerUser, MAKE_SECRET_KEY } from "../../config/accounts.js";
import type { McpServerConfig } from "../../config/mcp.js";
import { type Finding, failureFrom, info, ok, warning } from "../../ports/findings.js";
import { CALLBACK_PATH } from "../../tools/mcp/accounts/landing.js";
import type { Credentials } from "../../tools/mcp/credentials.js";
import type { ServerStatus } from "../../tools/mcp/served.js";
import { plural } from "../../util/wording.js";

export function describePerUser({ name, tools, listedBy }: ServerStatus): string {
  const own = `${name} has an account for each person`;
  if (tools === 0) {
    return `${own}. Its tools are known once someone has signed in, or after errand mcp login ${name}, which is used only to list them.`;
  }
  const whose = { anyone: "to anyone", operator: "to errand mcp login", people: "to people who signed in" };
  return `${own}, and offers ${plural(tools, "tool")}, as listed ${whose[listedBy ?? "people"]}.`;
}

/** Changes nothing. */
export async function checkAccounts(
  servers: McpServerConfig[],
  credentials: Credentials,
  publicUrl: string | undefined,
): Promise<Finding[]> {
  const way = publicUrl
    ? `People's browsers come back to ${publicUrl}${CALLBACK_PATH}. PUBLIC_URL must lead to the listener's port; that is not checked here.`
    : "PUBLIC_URL is not set, so after signing in people paste the address that their browser ends on.";
  const key = await checkKey(servers, credentials).catch((error: unknown) => [failureFrom(error)]);
  return [...(servers.some(isPerUser) ? [info(way)] : []), ...key];
}

async function checkKey(servers: McpServerConfig[], credentials: Credentials): Promise<Finding[]> {
  const { refuseLocked, survey } = await import("../../tools/mcp/accounts/upkeep.js");
  const found = await survey(credentials);
  refuseLocked(found, servers, credentials.keyring !== undefined);
  const hasAny = (await credentials.names()).length > found.locked.length;
  if (!credentials.keyring) {
    return hasAny
      ? [warning(`Sign-ins are stored unencrypted. Set ERRAND_SECRET_KEY in .env. ${MAKE_SECRET_KEY}`)]
      : [];
  }
  if (found.outdated.length > 0) {
    return [
      warning(
        `Not yet encrypted with the first key of ERRAND_SECRET_KEY: ${plural(found.outdated.length, "sign-in record")}. ` +
          "The bot does that when it starts. Keep any older key until then.",
      ),
    ];
  }
  return hasAny || servers.some(isPerUser)
    ? [
        ok(
          "Sign-ins are encrypted with the first key of ERRAND_SECRET_KEY. Conversations may still need an older key: docs/reference/accounts.md says for how long.",
        ),
      ]
    : [];
}
