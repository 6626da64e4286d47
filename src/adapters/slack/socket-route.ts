import type { Socket } from "node:net";
import { Agent } from "undici";
import { connectDirectly, handOver, openTunnel } from "../../util/proxy/connect.js";
import { type Proxies, proxyFor } from "../../util/proxy/index.js";

/**
 * One socket's way through a proxy. Given a dispatcher, the SDK no longer ends a connection whose peer
 * has stalled, and it never says why one could not be opened.
 */
export class SocketRoute {
  readonly dispatcher: Agent;
  failure: unknown;
  #opening: Promise<Socket> | undefined;

  constructor(proxies: Proxies) {
    this.dispatcher = new Agent({
      connect: ({ protocol, host }, done) => {
        const url = new URL(`${protocol}//${host}`);
        const proxy = proxyFor(proxies, url);
        this.#opening = proxy ? openTunnel(proxy, url) : connectDirectly(url);
        this.#opening.catch((error: unknown) => (this.failure = error));
        handOver(this.#opening, done);
      },
    });
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
    (await this.#opening?.catch(() => undefined))?.destroy();
  }
}
