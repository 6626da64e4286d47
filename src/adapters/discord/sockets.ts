// Not through discord.js, whose range for this package would let the shards be of any version.
import { SimpleShardingStrategy, WebSocketShardStatus } from "@discordjs/ws";
import type { WebSocketOptions } from "discord.js";
import type { WebSocket } from "ws";
import type { Proxies } from "../../util/proxy/index.js";
import { proxyGateway } from "./gateway-proxy.js";

const CHECK_INTERVAL_MS = 500;
const CLOSE_TIMEOUT_MS = 500;

interface Shard {
  status: WebSocketShardStatus;
  connection: WebSocket | null;
}

/**
 * Mends how discord.js ends connections. Having found a link dead, it waits 30 s for that link to
 * confirm the close, and calls itself ready meanwhile. And if it is destroyed between two attempts
 * to connect, it goes on connecting for ever. Nothing public leads to a socket, so this reads the
 * private `shards` and `connection` of @discordjs/ws, whose version is pinned for that.
 */
export class Sockets {
  private shards = new Map<number, Shard>();
  private watchdog: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(private readonly proxies?: Proxies) {}

  readonly buildStrategy: NonNullable<WebSocketOptions["buildStrategy"]> = (manager) => {
    if (this.proxies) proxyGateway(manager, this.proxies);
    // Each attempt to connect begins by asking for the session, so no answer means no attempt.
    const { retrieveSessionInfo } = manager.options;
    manager.options.retrieveSessionInfo = (shardId) =>
      this.closed ? new Promise(() => {}) : retrieveSessionInfo(shardId);

    const strategy = new SimpleShardingStrategy(manager);
    this.shards = Reflect.get(strategy, "shards");
    this.watchdog = setInterval(() => {
      for (const socket of this.sockets()) if (socket.readyState === socket.CLOSING) socket.terminate();
    }, CHECK_INTERVAL_MS).unref();
    return strategy;
  };

  areOpen(): boolean {
    return [...this.shards.values()].every(
      ({ status, connection }) =>
        status === WebSocketShardStatus.Ready &&
        connection !== null &&
        connection.readyState === connection.OPEN,
    );
  }

  async closeWith(destroyClient: () => Promise<void>): Promise<void> {
    this.closed = true;
    const sockets = this.sockets();
    // discord.js abandons a socket that is still connecting, and stops listening for its errors.
    for (const socket of sockets) socket.on("error", () => {});
    // Nor does it ever finish destroying one that is open and has had no hello.
    await new Promise((resolve) => {
      const deadline = setTimeout(resolve, CLOSE_TIMEOUT_MS);
      void Promise.allSettled([destroyClient()]).then(() => resolve(clearTimeout(deadline)));
    });
    clearInterval(this.watchdog);
    for (const socket of sockets) socket.terminate();
  }

  private sockets(): WebSocket[] {
    return [...this.shards.values()].flatMap(({ connection }) => connection ?? []);
  }
}
