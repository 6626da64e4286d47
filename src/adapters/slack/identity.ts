import type { WebClient } from "@slack/web-api";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { Refusal } from "./client.js";
import { REQUIRED_SCOPES } from "./scopes.js";

/** Who Errand is in this workspace. */
export interface Identity {
  name: string;
  user: string;
  bot: string;
  team: string;
  enterprise: string | undefined;
  /** The workspace's address, ending in a slash. */
  url: string;
}

const WHERE = 'Copy the Bot User OAuth Token (xoxb-…) from the Slack app\'s "OAuth & Permissions" page.';

/** The message of an uploaded file may have no `bot_id`. */
export function isOwn({ bot_id, user }: { bot_id?: string; user?: string }, self: Identity): boolean {
  return bot_id === self.bot || user === self.user;
}

/** Asks Slack on first use, and again only after a failure. */
export function identifier(client: WebClient, log: Log): () => Promise<Identity> {
  let identity: Promise<Identity> | undefined;
  return () => {
    identity ??= identify(client, log).catch((error: unknown) => {
      identity = undefined;
      throw error;
    });
    return identity;
  };
}

export async function identify(client: WebClient, log: Log): Promise<Identity> {
  const auth = await client.auth.test().catch((error: unknown) => {
    throw error instanceof Refusal
      ? new SetupError(`Slack refused SLACK_BOT_TOKEN (${error.reason}). ${WHERE}`)
      : unreachable(error);
  });
  if (!auth.bot_id || !auth.user_id || !auth.team_id) {
    throw new SetupError(`SLACK_BOT_TOKEN is not a bot token. ${WHERE}`);
  }
  const missing = REQUIRED_SCOPES.filter(
    (scope) => auth.response_metadata?.scopes?.includes(scope) === false,
  );
  if (missing.length > 0) {
    log.warn({ missing }, "The Slack app lacks scopes: apply slack-manifest.yaml, then reinstall the app");
  }
  const { user: name = "Errand", url = "https://slack.com/" } = auth;
  return {
    name,
    user: auth.user_id,
    bot: auth.bot_id,
    team: auth.team_id,
    enterprise: auth.enterprise_id,
    url,
  };
}

export function unreachable(error: unknown): SetupError {
  return new SetupError(
    `Slack could not be reached (${messageOf(error)}). Check the network, and SLACK_API_URL if it is set.`,
  );
}
