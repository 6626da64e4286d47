import type { Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { buildConnector, Client } from "undici";
import { hostOf, isSecure, ProxyError, type ProxyServer, portOf } from "./routes.js";

// undici's ProxyAgent takes the same steps, but keeps the socket to itself, which `ws` and `node:http`
// need, and its errors do not tell the proxy's faults from the server's.

const TUNNEL_TIMEOUT_MS = 10_000;

const connector = buildConnector({});

/** With `over`, it only adds TLS to that connection. */
function connect(url: URL, over?: Socket): Promise<Socket> {
  const protocol = isSecure(url) ? "https:" : "http:";
  const options = { protocol, host: url.host, hostname: hostOf(url), port: portOf(url), httpSocket: over };
  return new Promise((resolve, reject) => {
    connector(options, (error, socket) => (error ? reject(error) : resolve(socket)));
  });
}

export const connectDirectly = (url: URL): Promise<Socket> => connect(url);

export function connectToProxy(proxy: ProxyServer): Promise<Socket> {
  return connect(new URL(proxy.url)).catch((error: unknown) => {
    throw new ProxyError(
      proxy,
      `cannot be reached (${codeOf(error)}). Check its address, and that it is running.`,
    );
  });
}

export function credentialsFor(proxy: ProxyServer): Record<string, string> {
  const { username, password } = new URL(proxy.url);
  const pair = Buffer.from(percentDecode(`${username}:${password}`));
  return username || password ? { "proxy-authorization": `Basic ${pair.toString("base64")}` } : {};
}

/** A connection to the server by CONNECT, with TLS from end to end if its address asks for that. */
export async function openTunnel(proxy: ProxyServer, url: URL): Promise<Socket> {
  const target = `${url.hostname}:${portOf(url)}`;
  const toProxy = await connectToProxy(proxy);
  const { origin } = new URL(proxy.url);
  const client = new Client(origin, {
    connect: (_options, done) => queueMicrotask(() => done(null, toProxy)),
    headersTimeout: TUNNEL_TIMEOUT_MS,
  });
  try {
    const headers = { host: target, ...credentialsFor(proxy) };
    const { statusCode } = await client.connect({ path: target, headers }).catch((error: unknown) => {
      throw new ProxyError(
        proxy,
        `gave no answer for ${target} (${codeOf(error)}). Check that it is an HTTP proxy.`,
      );
    });
    if (statusCode >= 300) throw ProxyError.refusal(proxy, statusCode, target);
    return isSecure(url) ? await connect(url, toProxy) : toProxy;
  } catch (error) {
    toProxy.destroy();
    throw error;
  } finally {
    void client.destroy();
  }
}

/** Calls back in the way of undici's and Node's connectors. */
export function handOver(opening: Promise<Socket>, done: buildConnector.Callback): void {
  opening.then(
    (socket) => done(null, socket),
    (error: Error) => done(error, null),
  );
}

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "no code";
