import type { ChatPlatform } from "../../ports/chat-platform.js";
import type { IdFormat } from "../../ports/platform.js";
import type { Variables } from "../../ports/variables.js";
import { readToken, readUrl } from "../../util/variables.js";
import { isSnowflake, PLATFORM } from "./ids.js";
import type { DiscordOptions } from "./index.js";

type DiscordConfig = Pick<DiscordOptions, "token" | "apiUrl">;

/** An id does not show what it is the id of. */
const ANY_ID: IdFormat = {
  test: isSnowflake,
  example: "123456789012345678",
  howToFind: 'On Discord, turn on Developer Mode, right-click and choose "Copy ID".',
};

export const discord: ChatPlatform<DiscordConfig> = {
  name: PLATFORM,
  title: "Discord",
  ids: { user: ANY_ID, group: ANY_ID, channel: ANY_ID, server: ANY_ID },
  variables: ["DISCORD_TOKEN", "DISCORD_API_URL"],
  tokens: ["DISCORD_TOKEN"],
  read,

  connect: async (config, { log, settingsOf, refuseToRead, greeting }) =>
    (await import("./index.js")).createDiscordAdapter({
      ...config,
      log,
      greeting,
      refuseToRead,
      repliesInline: (place) => settingsOf(place).replies === "inline",
    }),

  async *check({ token, apiUrl }, { settings, approvals, isAlone }) {
    const check = new (await import("./check.js")).DiscordCheck(token, apiUrl);
    const application = await check.application();
    // A channel's name does not tell its platform.
    const listensToApps = [...(settings?.channels ?? [])].some(
      ([key, { listen }]) => listen?.length && (isAlone || isSnowflake(key)),
    );
    // A list of channels is not enough: a stranger can give a channel any name.
    const { people, servers } = settings?.access.allow ?? {};
    yield* check.settings(application, {
      listensToApps,
      hasAllowList: !settings || Boolean(people || servers),
    });
    yield* check.servers(application);
    yield await check.commands(application);
    yield* check.approvals(approvals);
  },

  async setUp(wizard) {
    const { DiscordCheck, inviteLink } = await import("./check.js");
    wizard.inherit("DISCORD_API_URL");
    if (!wizard.valueOf("DISCORD_TOKEN")) {
      wizard.link(
        "Create an application here. On its Installation page, set Install Link to None and save. " +
          "Then on its Bot page, switch off Public Bot, switch on Message Content Intent and reset the token.",
        "https://discord.com/developers/applications",
      );
    }
    let invite: string | undefined;
    await wizard.askToken("DISCORD_TOKEN", "Discord bot token", async function* (token) {
      const check = new DiscordCheck(token, withoutSlash(wizard.valueOf("DISCORD_API_URL")));
      const application = await check.application();
      invite = inviteLink(application);
      yield* check.settings(application, { listensToApps: false, hasAllowList: false });
    });
    if (invite) wizard.link("Add the bot to your server with this link:", invite);
    else wizard.tell("Once the token is set, errand doctor gives the link that adds the bot to a server.");
  },
};

const withoutSlash = (url: string | undefined): string | undefined => url?.replace(/\/+$/, "");

function read(variables: Variables): DiscordConfig | undefined {
  const token = readToken(variables, "DISCORD_TOKEN");
  const apiUrl = withoutSlash(readUrl(variables, "DISCORD_API_URL", "http", "https://discord.com/api"));
  // The portal shows the application's id and public key more prominently than the token,
  // and Slack's is one line away in .env.
  if (token && /^(\d+|[0-9a-f]{64}|(xox[a-z]|xapp)[-.].*)$/.test(token)) {
    const fix = 'In the Discord Developer Portal, open the "Bot" page and choose "Reset Token".';
    variables.refuse("DISCORD_TOKEN", `is not a Discord bot token. ${fix}`);
  }
  if (apiUrl && /\/v\d+$/.test(apiUrl)) {
    variables.refuse("DISCORD_API_URL", "ends in an API version, which Errand adds itself. Remove it.");
  }
  return token ? { token, apiUrl } : undefined;
}
