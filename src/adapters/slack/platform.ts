import { readFileSync } from "node:fs";
import type { ChatPlatform, ConnectContext } from "../../ports/chat-platform.js";
import { failureFrom, info } from "../../ports/findings.js";
import type { Variables } from "../../ports/variables.js";
import { readToken, readUrl } from "../../util/variables.js";
import { isChannel, isGroup, isUser, isWorkspace, PLATFORM } from "./ids.js";
import type { SlackOptions } from "./index.js";

type SlackConfig = Omit<SlackOptions, keyof ConnectContext>;

const MANIFEST = new URL("../../../slack-manifest.yaml", import.meta.url);

const FIND_BOT_TOKEN =
  'Copy the Bot User OAuth Token (xoxb-) from the Slack app\'s "OAuth & Permissions" page.';

const FIND_APP_TOKEN = 'Create an app-level token (xapp-) on the Slack app\'s "Basic Information" page.';

/** A digit, or an id's full length, tells it from a name in capitals such as SUPPORT. */
const unlikeAName = (isId: (id: string) => boolean) => (id: string) => isId(id) && /\d|.{9}/.test(id);
const FIND_PERSON = 'On Slack, open the profile and choose "Copy member ID" (or "Copy group ID").';

export const slack: ChatPlatform<SlackConfig> = {
  name: PLATFORM,
  title: "Slack",
  ids: {
    user: { test: unlikeAName(isUser), example: "U012AB3CD", howToFind: FIND_PERSON },
    group: { test: unlikeAName(isGroup), example: "S012AB3CD" },
    channel: {
      test: unlikeAName(isChannel),
      example: "C012AB3CD",
      howToFind: "On Slack it is at the foot of the channel's details.",
    },
    server: {
      test: unlikeAName(isWorkspace),
      example: "T012AB3CD",
      howToFind: "A Slack workspace's is in its address in a browser.",
    },
  },
  variables: ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_API_URL"],
  tokens: ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"],
  read,
  connect: async (config, context) =>
    (await import("./index.js")).createSlackAdapter({ ...config, ...context }),

  async *check({ botToken, appToken, apiUrl }, { approvals, settings, tryCards, log }) {
    const check = new (await import("./check.js")).SlackCheck(apiUrl, log);
    try {
      yield* check.botToken(botToken, settings?.access.guestTools);
      yield* check.approvals(botToken, approvals);
      if (tryCards) yield* check.cards(botToken);
      else
        yield info("errand doctor --try-cards has Slack check each kind of card and form. It posts nothing.");
    } catch (error) {
      // The other token may be wrong too.
      yield failureFrom(error);
    }
    if (appToken) yield* check.appToken(appToken, botToken);
  },

  async setUp(wizard) {
    wizard.inherit("SLACK_API_URL");
    const check = new (await import("./check.js")).SlackCheck(wizard.valueOf("SLACK_API_URL"), wizard.log);
    if (!wizard.valueOf("SLACK_BOT_TOKEN")) {
      wizard.link("Create the Slack app with this link, then install it:", await appLink());
    }
    await wizard.askToken("SLACK_BOT_TOKEN", 'Bot token (xoxb-), from "OAuth & Permissions"', (token) =>
      check.botToken(token),
    );
    if (wizard.valueOf("SLACK_SIGNING_SECRET") && !wizard.valueOf("SLACK_APP_TOKEN")) {
      return wizard.inherit("SLACK_SIGNING_SECRET");
    }
    const question = 'App-level token (xapp-) with connections:write, from "Basic Information"';
    await wizard.askToken("SLACK_APP_TOKEN", question, (token) =>
      check.appToken(token, wizard.valueOf("SLACK_BOT_TOKEN")),
    );
  },
};

async function appLink(): Promise<string> {
  const { parse } = await import("yaml");
  const manifest = JSON.stringify(parse(readFileSync(MANIFEST, "utf8")));
  return `https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(manifest)}`;
}

function read(variables: Variables): SlackConfig | undefined {
  const botToken = readToken(variables, "SLACK_BOT_TOKEN");
  const appToken = readToken(variables, "SLACK_APP_TOKEN");
  const signingSecret = readToken(variables, "SLACK_SIGNING_SECRET");
  const apiUrl = readUrl(variables, "SLACK_API_URL", "http", "https://slack-gov.com/api/");

  if (botToken?.startsWith("xapp-") && appToken?.startsWith("xoxb-")) {
    variables.refuse("SLACK_BOT_TOKEN", "and SLACK_APP_TOKEN are swapped. Exchange their values.");
    return undefined;
  }
  if (botToken && !botToken.startsWith("xoxb-")) {
    variables.refuse("SLACK_BOT_TOKEN", `is not a bot token. ${FIND_BOT_TOKEN}`);
  }
  if (appToken && !appToken.startsWith("xapp-")) {
    variables.refuse("SLACK_APP_TOKEN", `is not an app-level token. ${FIND_APP_TOKEN}`);
  }
  if (signingSecret && /^(xox[a-z]|xapp)[-.]/.test(signingSecret)) {
    const fix = 'Copy the Signing Secret from the Slack app\'s "Basic Information" page.';
    variables.refuse("SLACK_SIGNING_SECRET", `holds a token. ${fix}`);
  }
  if (botToken && !appToken && !signingSecret) {
    const fix = `${FIND_APP_TOKEN} Or, for events over HTTP, set SLACK_SIGNING_SECRET.`;
    variables.refuseAlone("SLACK_BOT_TOKEN", `needs SLACK_APP_TOKEN beside it. ${fix}`);
  }
  if (!botToken && (appToken || signingSecret)) {
    const present = appToken ? "SLACK_APP_TOKEN" : "SLACK_SIGNING_SECRET";
    variables.refuseAlone(present, `needs SLACK_BOT_TOKEN beside it. ${FIND_BOT_TOKEN}`);
  }
  return botToken ? { botToken, appToken, signingSecret, apiUrl } : undefined;
}
