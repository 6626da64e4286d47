import {
  ApplicationFlags,
  Client,
  Events,
  GatewayCloseCodes,
  type GatewayDispatchPayload,
  GatewayIntentBits,
  IntentsBitField,
  Options,
} from "discord.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { type Api, isRefusal } from "./api.js";
import { Sockets } from "./sockets.js";
import type { Message } from "./text.js";

const INTENTS = [GatewayIntentBits.Guilds, GatewayIntentBits.GuildMessages, GatewayIntentBits.DirectMessages];
export const CONTENT_GRANTED =
  ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;
const WAIT_FOR_SERVERS_MS = 5000;

const WRONG_TOKEN =
  "Discord does not accept DISCORD_TOKEN. Reset the token on the Bot page of the Developer Portal, and set the new one.";
const ADVICE_BY_CLOSE_CODE: Record<number, string> = {
  [GatewayCloseCodes.AuthenticationFailed]: WRONG_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]:
    "Discord has withdrawn the Message Content intent. Restart Errand to go on without it.",
};

/** The connection that events arrive on. Its client keeps servers, channels and roles up to date. */
export class Gateway {
  readonly client: Client;
  /** Whether the app has the Message Content intent. Known once `open` has begun to connect. */
  readsContent = false;
  private readonly sockets: Sockets;
  private readonly closing = new AbortController();

  constructor(
    private readonly api: Api,
    log: Log,
  ) {
    this.sockets = new Sockets(api.proxies);
    const onlySelf = {
      maxSize: 0,
      keepOverLimit: ({ id, client }: { id: string; client: Client }) => id === client.user?.id,
    };
    this.client = new Client({
      intents: INTENTS,
      shards: "auto",
      waitGuildTimeout: WAIT_FOR_SERVERS_MS,
      rest: api.url ? { api: api.url } : {},
      ws: { buildStrategy: this.sockets.buildStrategy },
      makeCache: Options.cacheWithLimits({
        MessageManager: 0,
        GuildMessageManager: 0,
        DMMessageManager: 0,
        ThreadMemberManager: 0,
        UserManager: onlySelf,
        GuildMemberManager: onlySelf,
      }),
    });
    const logError = (error: Error): void => log.warn({ error: error.message }, "Discord connection error");
    this.client
      .on(Events.Error, logError)
      .on(Events.ShardError, logError)
      .on(Events.ShardReconnecting, () => {
        if (!this.closing.signal.aborted) log.info({}, "Reconnecting to Discord");
      })
      .on(Events.ShardDisconnect, ({ code }) =>
        log.error({ code }, ADVICE_BY_CLOSE_CODE[code] ?? "Discord has ended the connection for good."),
      );
  }

  /** Events are taken as they come off the wire, where catching up finds them in the same shape. */
  async open(token: string, onEvent: (event: GatewayDispatchPayload) => void): Promise<void> {
    try {
      const { flags } = await this.api.application();
      this.closing.signal.throwIfAborted();
      this.readsContent = (flags & CONTENT_GRANTED) !== 0;
      const content = this.readsContent ? GatewayIntentBits.MessageContent : 0;
      this.client.options.intents = new IntentsBitField([...INTENTS, content]);
      this.client.on(Events.Raw, (event: GatewayDispatchPayload) => {
        if (!this.closing.signal.aborted) onEvent(event);
      });
      await Promise.all([this.next(Events.ClientReady), this.client.login(token)]);
    } catch (error) {
      await this.close();
      throw explain(error);
    }
  }

  /** Resolves once the session that has just begun has described its servers. */
  serversLoaded(): Promise<void> {
    return this.next(Events.ShardReady);
  }

  /** Without the Message Content intent, Discord blanks all in a server but the bot's own and what pings it. */
  withholds({ content, author, mentions }: Message): boolean {
    return (
      !this.readsContent && !content && ![author, ...mentions].some(({ id }) => id === this.client.user?.id)
    );
  }

  isReady(): boolean {
    return this.client.isReady() && this.sockets.areOpen();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.sockets.closeWith(() => this.client.destroy());
  }

  /** Not `events.once`, which would take any error that the client reports for a failure. */
  private next(event: Events.ClientReady | Events.ShardReady): Promise<void> {
    const { signal } = this.closing;
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(new Error("The connection was closed."));
      signal.addEventListener("abort", giveUp);
      this.client.once(event, () => {
        signal.removeEventListener("abort", giveUp);
        resolve();
      });
    });
  }
}

export function explain(error: unknown): Error {
  if (!isRefusal(error)) return new Error(`Could not connect to Discord. ${messageOf(error)}`);
  if (error.status === 401) return new SetupError(WRONG_TOKEN);
  return new SetupError(
    `${error.message}. If DISCORD_API_URL is set, it must be the API's base without a version, such as https://discord.com/api.`,
  );
}
