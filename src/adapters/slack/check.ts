import { isRateLimit } from "../../ports/adapter.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import { type Approvals, type Finding, failure, info, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import { pause } from "../../util/async.js";
import { ignoring, Refusal, SlackClient } from "./client.js";
import { identify, unreachable } from "./identity.js";
import { isGroup, isUser, PLATFORM } from "./ids.js";
import { Quota } from "./quota.js";
import { samplesFor } from "./samples.js";
import { AGENT_SCOPE, OPTIONAL_SCOPES, REQUIRED_SCOPES } from "./scopes.js";
import { sdkLogger } from "./sdk-logger.js";

const TIMEOUT_MS = 10_000;
const SHUTS_GUESTS_OUT =
  "The app has Slack's agent feature, with which Slack lets no guest use it. " +
  'To let them, remove the lines marked "agent feature" from its manifest.';
const FIND_APP_TOKEN =
  'Make an app-level token (xapp-…) with connections:write on the Slack app\'s "Basic Information" page.';

/** Asks Slack about an app's set-up. It posts nothing, and opens no socket, which would take a running bot's events. */
export class SlackCheck {
  constructor(
    private readonly apiUrl: string | undefined,
    private readonly log: Log,
  ) {}

  /** Throws a `SetupError` if the token is of no use. */
  async *botToken(token: string, expectsGuests = false): AsyncGenerator<Finding> {
    const client = this.#client(token);
    const { name, team } = await identify(client, this.log);
    yield ok(`Slack knows the bot token as ${name}, in the workspace ${team}.`);

    const missing = [...REQUIRED_SCOPES, ...Object.keys(OPTIONAL_SCOPES)].filter(
      (scope) => !client.isGranted(scope),
    );
    if (missing.some((scope) => REQUIRED_SCOPES.includes(scope))) {
      yield failure(
        `The app lacks scopes. Add ${missing.sort().join(", ")} under "OAuth & Permissions", then reinstall the app.`,
      );
      return;
    }
    if (missing.length === 0) yield ok("The app lacks no scope that Errand uses.");
    for (const [scope, without] of Object.entries(OPTIONAL_SCOPES))
      if (missing.includes(scope)) yield warning(without);
    if (client.isGranted(AGENT_SCOPE)) yield (expectsGuests ? warning : info)(SHUTS_GUESTS_OUT);
  }

  async *cards(token: string): AsyncGenerator<Finding> {
    const client = this.#client(token);
    const samples = Object.entries(samplesFor((await identify(client, this.log)).user));
    let accepted = 0;
    for (const [name, sample] of samples) {
      try {
        await client.blocks.validate(sample).catch(async (error: unknown) => {
          if (!isRateLimit(error) || error.retryAfterMs > TIMEOUT_MS) throw error;
          await pause(error.retryAfterMs + 50);
          return client.blocks.validate(sample);
        });
        accepted += 1;
      } catch (error) {
        if (!(error instanceof Refusal) || (error.faults.length === 0 && error.reason !== "invalid_blocks")) {
          yield warning(`Not all cards could be tried (${messageOf(error)}). Try again in a minute.`);
          return;
        }
        const faults = error.faults.join("; ") || error.reason;
        yield failure(`Slack would refuse ${name} (${faults}). Update Errand, or report this as its fault.`);
      }
    }
    if (accepted === samples.length)
      yield ok(`Slack accepts all ${accepted} kinds of message, card, form and view.`);
  }

  /** Throws a `SetupError` if the token is of no use. */
  async *appToken(token: string, botToken: string | undefined): AsyncGenerator<Finding> {
    // Slack answers with a socket's address, and sends nothing there until someone connects.
    await this.#client(token)
      .apps.connections.open()
      .catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw unreachable(error);
        throw new SetupError(
          `Slack refused SLACK_APP_TOKEN (${error.reason}). Turn on Socket Mode. ${FIND_APP_TOKEN}`,
        );
      });
    const app = /^xapp-\d+-(A[A-Z0-9]+)-/.exec(token)?.[1];
    // What is wrong with the bot token is for its own check to say.
    const botsApp = app && botToken && (await this.#appOf(botToken).catch(() => undefined));
    yield botsApp && botsApp !== app
      ? failure(
          `SLACK_APP_TOKEN is of the app ${app} and SLACK_BOT_TOKEN of ${botsApp}, so the bot would connect ` +
            "and hear nothing. Take both tokens from one app.",
        )
      : ok("Slack accepts the app-level token for Socket Mode.");
  }

  async *approvals(botToken: string, { approvers, channels }: Approvals): AsyncGenerator<Finding> {
    const client = this.#client(botToken);
    for (const id of approvers.filter((each) => isUser(each) || isGroup(each))) {
      const fault = await (isUser(id) ? faultOfUser(client, id) : faultOfGroup(client, id)).catch(unchecked);
      if (fault) yield warning(`The approver ${id} ${fault}`);
    }
    for (const { channel, use } of channels.filter(({ platform }) => platform === PLATFORM)) {
      const fault = await faultOfChannel(client, channel).catch(unchecked);
      if (fault) yield warning(`The ${use} channel ${channel} ${fault}`);
    }
  }

  async #appOf(botToken: string): Promise<string | undefined> {
    const client = this.#client(botToken);
    const { bot } = await identify(client, this.log);
    return (await client.bots.info({ bot })).bot?.app_id;
  }

  #client(token: string): SlackClient {
    const options = { slackApiUrl: this.apiUrl, logger: sdkLogger(this.log), timeout: TIMEOUT_MS };
    return new SlackClient(token, new Quota(), options);
  }
}

async function faultOfUser(client: SlackClient, id: string): Promise<string | undefined> {
  const user = (await client.users.info({ user: id }).catch(ignoring("user_not_found")))?.user;
  if (!user) return "is nobody in this workspace. Correct the id in errand.yaml.";
  return user.deleted || user.is_bot
    ? "is deactivated or a bot. Name someone else in errand.yaml."
    : undefined;
}

async function faultOfGroup(client: SlackClient, usergroup: string): Promise<string | undefined> {
  const group = await client.usergroups.users.list({ usergroup }).catch(ignoring("no_such_subteam"));
  if (!group) return "is no user group of this workspace. Correct the id in errand.yaml.";
  return group.users?.length ? undefined : "is a user group with no members. Add people to it.";
}

async function faultOfChannel(client: SlackClient, id: string): Promise<string | undefined> {
  const found = await client.conversations.info({ channel: id }).catch(ignoring("channel_not_found"));
  if (!found?.channel) {
    return "does not exist, or is private. Correct the id in errand.yaml, or /invite the bot there.";
  }
  const { name, is_archived, is_read_only, is_member } = found.channel;
  if (is_archived || is_read_only) return `(#${name}) is archived or read-only. Name another in errand.yaml.`;
  return is_member ? undefined : `(#${name}) does not have the bot in it. /invite the bot there.`;
}

function unchecked(error: unknown): string {
  if (!(error instanceof Refusal)) throw error;
  const fix = error.needed ? `It takes the scope ${error.needed}.` : "Check the id in errand.yaml.";
  return `could not be looked up (${error.reason}). ${fix}`;
}
