import {
  type APIApplication,
  type APIGuild,
  type APIUser,
  PermissionFlagsBits,
  PermissionsBitField,
  type RESTGetAPICurrentUserGuildsResult,
  Routes,
} from "discord.js";
import { SetupError } from "../../ports/errors.js";
import { type Approvals, type Finding, failure, info, ok, warning } from "../../ports/findings.js";
import { Api, isRefusal, unlessRefused } from "./api.js";
import { unregistered } from "./commands/definitions.js";
import { CONTENT_GRANTED, explain } from "./gateway.js";
import { isSnowflake, PLATFORM } from "./ids.js";
import { rulesOf } from "./permissions.js";

const PERMISSIONS = new PermissionsBitField([
  PermissionFlagsBits.ViewChannel,
  PermissionFlagsBits.SendMessages,
  PermissionFlagsBits.ReadMessageHistory,
  PermissionFlagsBits.AttachFiles,
  PermissionFlagsBits.CreatePublicThreads,
  PermissionFlagsBits.SendMessagesInThreads,
]);
const BOT_PAGE = "on the Bot page of the Developer Portal";

export function inviteLink({ id }: Pick<APIApplication, "id">): string {
  return `https://discord.com/oauth2/authorize?client_id=${id}&scope=bot&permissions=${PERMISSIONS.bitfield}`;
}

/** Asks Discord about an app's set-up. It only reads, and never opens the gateway, whose sessions are rationed. */
export class DiscordCheck {
  readonly #api: Api;

  constructor(token: string, apiUrl: string | undefined) {
    this.#api = new Api(token, apiUrl);
  }

  /** Throws a `SetupError` if the token is of no use. */
  application(): Promise<APIApplication> {
    return this.#api.application().catch((error: unknown) => {
      const fix = isRefusal(error) ? "" : ". Check the network, and DISCORD_API_URL if it is set.";
      throw new SetupError(explain(error).message + fix);
    });
  }

  *settings(app: APIApplication, bot: { listensToApps: boolean; hasAllowList: boolean }): Generator<Finding> {
    yield ok(`Discord knows the token as ${app.name}.`);
    const fix = `Switch it on ${BOT_PAGE}, then restart Errand.`;
    if (app.flags & CONTENT_GRANTED) yield ok("The Message Content intent is on.");
    else if (bot.listensToApps) {
      yield failure(`The Message Content intent is off, so no listen rule will ever match. ${fix}`);
    } else yield warning(`The Message Content intent is off, so every follow-up needs a mention. ${fix}`);

    if (app.interactions_endpoint_url) {
      yield failure(
        "The app has an Interactions Endpoint URL, so clicks go there and never reach Errand. " +
          "Empty it on the General Information page of the Developer Portal.",
      );
    }
    if (app.bot_public && !bot.hasAllowList) {
      yield warning(
        "The bot is public and has no allow-list, so anyone can add it to a server and use its tools and model. " +
          "In the Developer Portal, set Install Link to None on the Installation page and save, which Discord " +
          "requires first, then switch off Public Bot on the Bot page. Or set access.allow.servers in errand.yaml.",
      );
    }
  }

  async *servers(app: APIApplication): AsyncGenerator<Finding> {
    const servers = await this.#servers();
    yield servers.length > 0
      ? ok(`The bot is in ${servers.map(({ name }) => name).join(", ")}.`)
      : failure(`The bot is in no server, so nobody can reach it. Add it to one: ${inviteLink(app)}`);
    for (const { name, permissions } of servers) {
      const missing = new PermissionsBitField(BigInt(permissions)).missing(PERMISSIONS);
      if (missing.length === 0) continue;
      yield warning(
        `In ${name} the bot's roles lack ${missing.join(", ")}. Grant them in each channel that it serves, ` +
          `or add the bot again: ${inviteLink(app)}`,
      );
    }
  }

  /** Before the first start they cannot be there, so that is no fault. */
  async commands({ id }: APIApplication): Promise<Finding> {
    const names = '/errand and "Ask Errand"';
    return (await unregistered(this.#api, id)).length === 0
      ? ok(`The commands ${names} are registered.`)
      : info(
          `The commands ${names} are not registered, or are out of date. errand start registers them, and logs why if it cannot.`,
        );
  }

  async *approvals({ approvers, channels }: Approvals): AsyncGenerator<Finding> {
    for (const id of await this.#unknownAmong(approvers.filter(isSnowflake))) {
      yield warning(
        `The approver ${id} is no role or member of a server that the bot is in. Correct the id in errand.yaml.`,
      );
    }
    for (const { channel, use } of channels.filter(({ platform }) => platform === PLATFORM)) {
      const fault = await this.#faultOfChannel(channel);
      if (fault) yield warning(`The ${use} channel ${channel} ${fault}`);
    }
  }

  async #unknownAmong(ids: string[]): Promise<Set<string>> {
    const unknown = new Set(ids);
    for (const server of await this.#servers()) {
      if (unknown.size === 0) break;
      const { roles } = await this.#api.call<APIGuild>("get", Routes.guild(server.id));
      for (const role of roles) unknown.delete(role.id);
      for (const id of unknown) {
        if (await unlessRefused(this.#api.call("get", Routes.guildMember(server.id, id)))) unknown.delete(id);
      }
    }
    return unknown;
  }

  async #faultOfChannel(id: string): Promise<string | undefined> {
    const rules = await rulesOf(this.#api, id);
    if (!rules) {
      return "does not exist, or is hidden from the bot. Correct the id in errand.yaml, or let the bot see it.";
    }
    const bot = await this.#api.call<APIUser>("get", Routes.user());
    return (await rules.accessFor(bot.id)) === "post"
      ? undefined
      : "is closed to the bot's posts. Give the bot View Channel and Send Messages there.";
  }

  /** The first 200. */
  #servers(): Promise<RESTGetAPICurrentUserGuildsResult> {
    return this.#api.call("get", Routes.userGuilds());
  }
}
